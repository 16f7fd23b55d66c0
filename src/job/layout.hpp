#pragma once

#include <xferkit/schedule.hpp>

#include <optional>
#include <vector>

#include "job/routing.hpp"
#include "transfer/transfer.hpp"

namespace xferkit::detail {

/// Where the kernel sees one buffer. A window is a stretch of the library's memory for that; split
/// and gathered buffers have one for each chunk in flight.
struct buffer_layout : settled_route {
  std::size_t offset = 0;  ///< Of the first window, in the run's memory of its kind.
  std::size_t stride = 0;  ///< Between windows; 0 if there is only one.
  std::size_t lead = 0;    ///< Bytes before the chunk's pointer, for a halo.
  /// Unused bytes on each side. Without them, a read past a chunk would find the right neighbour in
  /// the next window, and a missing halo would pass for right.
  std::size_t guard = 0;
  /// If not 0: a reordered chunk travels as it lies, to or from this far behind its place in the
  /// window. A kernel that crossed the link would be slow beside the other direction's copies.
  std::size_t landing = 0;
  /// For `append`: where the slots' counters lie, in device memory.
  std::size_t counters_offset = 0;
  /// Where their counts arrive, in pinned memory. Nothing: in the heap.
  std::optional<std::size_t> counts_offset;
  std::size_t partial_offset = 0;  ///< For `reduce`: its place in a set of partial results.
};

/// Everything about a run that can be worked out before it starts.
struct layout {
  std::vector<std::size_t> bounds;
  std::vector<buffer_layout> buffers;
  transfer_shape flow;
  std::size_t step = 1;  ///< Chunks begin at its multiples.
  bool uses_device = true;
  staging_cache cache = staging_cache::keep;
  std::size_t host_callers = 0;  ///< Threads that call a function on the buffers where they live.
  /// The host keeps sets of partial results for `reduce` buffers: the identities, the totals, and
  /// one for each slot and each host caller. Small ones do not count against the host budget.
  std::size_t partial_set_bytes = 0;
  std::size_t partial_bytes = 0;
  std::size_t managed_in_place = 0;  ///< The user's managed bytes that move to the device.

  [[nodiscard]] std::size_t chunks() const { return bounds.size() - 1; }
};

/// What a layout is for, beside its job and schedule.
struct layout_scope {
  bool queued = false;
  std::size_t begin = 0;  ///< The items before it have been computed.
  bool first_chunk_only = false;
};

/// Throws `errc::invalid_argument` for a malformed schedule.
void check_form(const bound_job& job, const schedule& plan);

/// Fills `laid`, whose storage is reused. Throws `errc::invalid_argument` for a malformed schedule
/// and `errc::unsupported` for one that the job or the device rules out. No budget is enforced:
/// the device's only limits how far chunks grow for the sake of alignment.
void lay_out(const bound_job& job, const schedule& plan, const device_description& device,
             std::size_t device_budget, const layout_scope& scope, layout& laid);

}  // namespace xferkit::detail
