#pragma once

#include <xferkit/schedule.hpp>

#include <algorithm>
#include <optional>

#include "device/backend.hpp"
#include "job/bound_job.hpp"

namespace xferkit::detail {

/// How a buffer really travels, with all that follows from it. Nothing else decides any of this.
struct settled_route {
  route way;  ///< Without the steps that the buffer's memory makes needless.
  /// The kind of library memory in which the kernel sees it. Nothing: it sees the user's own.
  std::optional<memory_kind> window;
  bool through_ring = false;  ///< Threads stage it through pinned blocks.
  bool pageable = false;      ///< The driver's copies get memory that may not be pinned.
  bool by_kernel = false;     ///< A kernel may gather and scatter its pieces.
  bool reordered = false;     ///< It travels as memory_order.hpp describes.
  /// The user's own pages move to the device, and so count as managed memory.
  bool migrates = false;
  bool prefetched = false;    ///< Before the kernel.
  bool brought_home = false;  ///< Prefetched back after it.
};

/// In a `queued` run, whatever would make the caller wait is staged. Throws `errc::unsupported` if
/// the device or the declaration rules `asked` out.
[[nodiscard]] settled_route settle_route(const bound_job& job, const bound_buffer& buffer,
                                         const route& asked, const device_description& device,
                                         bool queued = false);

/// Whether the function sees what it would in the whole-buffer run: one chunk, in device memory.
[[nodiscard]] bool is_whole_and_copied(const schedule& planned);

/// Whether the run can be queued on a stream without the caller's waiting for any of it.
[[nodiscard]] bool can_queue(const bound_job& job, const schedule& planned,
                             const capabilities& device);

/// Whether the schedule pins any of the user's memory for the run.
[[nodiscard]] inline bool registers(const schedule& planned) {
  return std::any_of(planned.routes.begin(), planned.routes.end(),
                     [](const route& way) { return way.host == host_access::registered; });
}

}  // namespace xferkit::detail
