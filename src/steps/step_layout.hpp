#pragma once

#include <xferkit/schedule.hpp>

#include <array>
#include <vector>

#include "job/bound_job.hpp"
#include "job/routing.hpp"
#include "steps/wavefront.hpp"
#include "transfer/transfer.hpp"

namespace xferkit::detail {

/// Where the values of one buffer of a job with steps are, on the device.
struct step_buffer {
  enum class home {
    none,      ///< It is empty, or a temporary.
    in_place,  ///< It is the user's device memory.
    rows,      ///< Its rows arrive and leave with the wavefront.
    whole,     ///< It arrives first and leaves last.
    partials,  ///< A `reduce` buffer: the identity, a result to ignore, and the last step's.
  };

  home lives = home::none;
  settled_route travels;  ///< The function sees device memory, whatever this says.
  /// The rows that it has, and its halo as far as those reach.
  std::size_t first_row = 0;
  std::size_t end_row = 0;
  margins halo;
  /// Where the ring starts in the run's device memory; if there is none, where its first item or
  /// byte is. Only a state has a second side.
  std::array<std::size_t, 2> sides{};
  /// Whether the first side is the user's device memory.
  bool first_side_in_place = false;
  /// For a temporary and for `copy_of`: where the function's pointer is.
  std::size_t work = 0;
  std::size_t host_offset = 0;  ///< For `reduce`: its place in a set of results on the host.
};

/// Everything about a run of a job with steps that can be worked out before it starts.
struct step_layout {
  std::size_t steps_before = 0;  ///< Of the job's, those that an earlier run has taken.
  std::size_t steps = 0;         ///< This run's.
  row_grid grid;
  step_division division;
  std::vector<step_buffer> buffers;
  /// Unused bytes around each buffer's rows. If there are any, the run's memory starts out
  /// poisoned, so a kernel that reads too far does no harm, and gets wrong results.
  std::size_t guard = 0;
  std::size_t partials_a_slot = 0;   ///< The most calls of the last step in one part.
  std::size_t result_set_bytes = 0;  ///< For one result of every `reduce` buffer.
  staging_cache cache = staging_cache::keep;
  std::size_t left_free = 0;    ///< Device memory, for scratch memory that has not been seen yet.
  double expected_seconds = 0;  ///< Good for comparing divisions, and no more.
  transfer_shape flow;
};

/// Fills in the grid, and where each buffer lives. The room and the scratch memory only keep
/// alignment affordable. Ghosts that no halo reaches travel only with `all_ghosts`.
void lay_rows(const bound_job& job, std::size_t device_room, double scratch_an_item,
              bool all_ghosts, step_layout& laid);

/// The most calls of one step in one part.
[[nodiscard]] std::size_t calls_a_part(const step_division& division);

/// Places the buffers for `laid.division`, and returns the device memory that they take.
std::size_t lay_device_memory(const bound_job& job, step_layout& laid);

/// Fills in the flow but for its number of parts. The buffers' routes must have been set.
void lay_flow(const bound_job& job, const schedule& staging, step_layout& laid);

}  // namespace xferkit::detail
