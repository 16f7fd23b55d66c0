#pragma once

#include <xferkit/device_info.hpp>
#include <xferkit/schedule.hpp>

#include <optional>
#include <vector>

#include "job/bound_job.hpp"
#include "memory/budget.hpp"

namespace xferkit::detail {

/// Where the kernel sees one buffer. A window is a stretch of the library's memory for that; split
/// and gathered buffers have one for each chunk in flight.
struct buffer_layout {
  route way;
  std::optional<memory_kind> window;  ///< Nothing: the kernel sees the user's memory.
  std::size_t offset = 0;             ///< Of the first window, in the arena of its kind.
  std::size_t stride = 0;             ///< Between windows; 0 if there is only one.
  std::size_t lead = 0;               ///< Bytes before the chunk's pointer, for a halo.
  /// Unused bytes on each side. Without them, a read past a chunk would find the right neighbour in
  /// the next window, and a missing halo would pass for right.
  std::size_t guard = 0;
  /// For `append`: where the slots' counters lie, in the device arena.
  std::size_t counters_offset = 0;
  /// Where their counts arrive, in the pinned arena. Nothing: in the heap.
  std::optional<std::size_t> counts_offset;

  [[nodiscard]] bool uses_ring() const {
    return way.host == host_access::staged && way.view == kernel_view::copied;
  }
};

/// The pinned blocks that staged copies pass through in one direction.
struct ring_layout {
  std::size_t blocks = 1;
  std::size_t capacity = 0;
  std::size_t stride = 0;  ///< The capacity, and room for the headers of packed tiles.
  std::size_t offset = 0;
  bool ramp = false;
};

/// Everything about a run that can be worked out before it starts.
struct layout {
  std::vector<std::size_t> bounds;
  std::vector<buffer_layout> buffers;
  std::size_t slots = 1;  ///< Chunks in flight.
  ring_layout up;
  ring_layout down;
  bool uses_device = true;
  staging_cache cache = staging_cache::keep;
  by_kind<std::size_t> need;         ///< The size of each arena.
  std::size_t managed_in_place = 0;  ///< The user's managed bytes that move to the device.

  [[nodiscard]] std::size_t chunks() const { return bounds.size() - 1; }
};

/// Throws `errc::invalid_argument` for a malformed schedule.
void check_form(const bound_job& job, const schedule& plan);

/// Fills `laid`, whose storage is reused. Throws `errc::invalid_argument` for a malformed schedule
/// and `errc::unsupported` for one that the job or the device rules out. Budgets are not looked at.
void lay_out(const bound_job& job, const schedule& plan, const capabilities& device, layout& laid);

}  // namespace xferkit::detail
