#include "plan/scratch_probes.hpp"

#include <algorithm>

#include "job/shape.hpp"
#include "plan/policies/chunk_size.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {

// A need for each item can be told from a fixed one only by a second size of chunk, where it would
// spill. Near the job's start, a fixed one also looks as if it might grow with the halo.
bool scratch_probes::may_be_fixed(const scratch_history& seen) const {
  job_shape beside = describe(job_, device_.capabilities);
  beside.work_space.fixed = saturating_add(beside.work_space.fixed, seen.large.bytes);
  if (!seen.large.was_granted ||
      chunk_that_fits(beside, device_, 1, 0.9) < 2 * seen.large.chunk_bytes)
    return false;
  if (seen.has_two_sizes()) return seen.large.bytes - seen.small.bytes <= seen.small.bytes / 32;
  const bool is_tiny = seen.large.chunk_bytes < device_.budgets.device / unknown_scratch_factor;
  const bool could_spill = device_.capabilities.mapping &&
                           machine_.memory.room(memory_kind::pinned) / 2 > seen.large.bytes;
  return last_ == smallest && is_tiny && could_spill;
}

std::size_t scratch_probes::next(std::size_t usual) {
  const auto seen = history_to_plan_by(job_, machine_.temporaries);
  if (!seen) return 0;
  const std::size_t tried = seen->large.chunk_bytes;
  const bool is_held_down = usual < 2 * tried && (seen->large.doubt != 0 || !seen->has_two_sizes());
  if (is_held_down && 2 * tried > last_ && may_be_fixed(*seen)) return last_ = 2 * tried;
  const std::size_t reach = seen->reach(device_.budgets.device);
  if (reach >= usual || reach <= std::max(tried + tried / 4, last_)) return 0;
  return last_ = reach;
}

}  // namespace xferkit::detail
