#include "plan/scratch_probes.hpp"

#include <algorithm>
#include <utility>

#include "job/chunking.hpp"
#include "job/shape.hpp"
#include "plan/policies/chunk_size.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {

bool scratch_probes::is_tiny(std::size_t chunk_bytes) const {
  return chunk_bytes < device_.budgets.device / unknown_scratch_factor;
}

bool scratch_probes::could_spill(std::size_t bytes) const {
  return device_.capabilities.mapping && machine_.memory.room(memory_kind::pinned) / 2 > bytes;
}

// If a second, larger size could not be tried without risk to the data, a fixed need would keep
// every chunk the smallest. Where those are too many to bear, the larger size goes first, when a
// refusal loses nothing.
std::size_t scratch_probes::first() {
  constexpr std::size_t bearable_calls = 4096;
  const auto in_place = [&](std::size_t buffer) { return job_.buffers[buffer].is_on_device(); };
  const std::size_t step = chunk_step(job_, in_place, machine_.info.budgets.device);
  const std::size_t least = least_chunk_items(*job_.source, step);
  if (job_.items / least <= bearable_calls) return last_ = smallest;
  const std::size_t doubled = weight_of(job_, 0, 2 * least);
  may_halve_ = doubled != 0 && is_tiny(doubled) && !could_spill(device_.budgets.device) &&
               !history_to_plan_by(job_, machine_.temporaries);
  return last_ = may_halve_ ? doubled : smallest;
}

// A need for each item can be told from a fixed one only by a second size of chunk, where it would
// spill. Near the job's start, a fixed one also looks as if it might grow with the halo.
bool scratch_probes::may_be_fixed(const scratch_history& seen) const {
  job_shape beside = describe(job_, device_.capabilities);
  beside.work_space.fixed = saturating_add(beside.work_space.fixed, seen.large.bytes);
  if (!seen.large.was_granted ||
      chunk_that_fits(beside, device_, 1, 0.9) < 2 * seen.large.chunk_bytes)
    return false;
  if (seen.has_two_sizes()) return seen.large.bytes - seen.small.bytes <= seen.small.bytes / 32;
  return last_ == smallest && is_tiny(seen.large.chunk_bytes) && could_spill(seen.large.bytes);
}

std::size_t scratch_probes::next(std::size_t usual) {
  const auto seen = history_to_plan_by(job_, machine_.temporaries);
  if (!seen) return 0;
  const std::size_t tried = seen->large.chunk_bytes;
  const bool is_held_down = usual < 2 * tried && (seen->large.doubt != 0 || !seen->has_two_sizes());
  if (std::exchange(may_halve_, false) && is_held_down) return smallest;
  if (is_held_down && 2 * tried > last_ && may_be_fixed(*seen)) return last_ = 2 * tried;
  const std::size_t reach = seen->reach(device_.budgets.device);
  if (reach >= usual || reach <= std::max(tried + tried / 4, last_)) return 0;
  return last_ = reach;
}

}  // namespace xferkit::detail
