#include "tune/search/first_plans.hpp"

#include <algorithm>

#include "job/chunking.hpp"
#include "job/shape.hpp"
#include "plan/policies/settings.hpp"
#include "transfer/staging.hpp"
#include "tune/search/time_limits.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {

bool is_large(const bound_job& job) {
  return travelling_bytes(job) >= 32 * mib;
}

arranged_plan first_plans::arrange(const plan& chosen) const {
  return {chosen, policies_.of(chosen).arrange(chosen, shape_, machine_.info)};
}

arranged_plan first_plans::plain_whole() const {
  return arrange(
      plan::parse(job_.device_function != nullptr ? "pageable:chunk=0" : "hybrid:chunk=0,cpu=all"));
}

std::optional<arranged_plan> first_plans::staged_whole(const working_copy& data,
                                                       consensus& peers) const {
  arranged_plan staged = arrange(with_threads(plan("pinned"), shape_, machine_.info));
  const auto prepare = [&] {
    check_schedule(job_, staged.schedule, machine_);
    machine_.new_run(data.job())->warm_up(staged.schedule);
  };
  const bool wanted = is_large(job_) && staged_bytes(shape_) != 0 && options_.plans.empty() &&
                      job_.device_function != nullptr &&
                      machine_.info.budgets.pinned >= least_staging_budget &&
                      arrange(baseline()).schedule.chunk_bytes == 0;
  // All must name the same plan, since the search will take it as checked.
  const bool alike = peers.leaders(staged.plan.text()) == staged.plan.text();
  if (peers.any(!wanted || !alike || !failure_of(prepare).empty())) return std::nullopt;
  return staged;
}

std::vector<arranged_plan> first_plans::references(const working_copy& data,
                                                   consensus& peers) const {
  constexpr std::size_t most_pieces = 1 << 16;
  std::vector<arranged_plan> ways{staged_whole(data, peers).value_or(plain_whole())};
  const bound_job& job = data.job();
  if (!shape_.why_whole.empty() || job.device_function == nullptr) return ways;
  const std::size_t all = weight_of(job, 0, job.items);
  const std::size_t steps = divide_up(job.items, job.source->multiple_of);
  const std::size_t least = all / std::clamp<std::size_t>(steps, 1, most_pieces);
  // Policies cut at powers of two, and a plan that cut where the reference does would prove
  // nothing. Under `chunk_items`, most plans cut at its upper bound.
  const bool is_capped = shape_.most_chunk_bytes < all && why_chunks_round(job).empty() &&
                         shape_.least_chunk_bytes < shape_.most_chunk_bytes;
  const std::size_t first = floor_power_of_two(is_capped ? shape_.most_chunk_bytes : all) / 4 * 3;
  if (is_capped && first != 0) ways.clear();
  for (std::size_t bytes = first; bytes != 0; bytes /= 2) {
    ways.push_back(arrange(baseline(bytes)));
    if (bytes <= least) break;
  }
  return ways;
}

plan first_plans::baseline(std::size_t reference_bytes) const {
  const plan bare = plain_whole().plan.without("chunk");
  if (reference_bytes != 0) return bare.with_bytes("chunk", reference_bytes);
  const offer made = policies_.of(bare).propose(shape_, machine_.available());
  return made.plans.empty() ? bare : made.plans.front();
}

std::vector<proposal> first_plans::starts(const proposer& plans) const {
  std::vector<proposal> all;
  if (options_.plans.empty()) all = plans.starts(!options_.exhaustive);
  // Mapping can take seconds, so less is mapped first: that may show that more would be ruinous.
  const auto at_stake = [&](const proposal& each) {
    std::size_t bytes = 0;
    if (plans.predict_worst(each.plan) < time_limits::long_run_seconds) return bytes;
    for (const std::size_t buffer : plans.mapped_buffers(each.plan))
      bytes += shape_.buffers[buffer].bytes;
    return bytes;
  };
  std::stable_sort(all.begin(), all.end(),
                   [&](const proposal& a, const proposal& b) { return at_stake(a) < at_stake(b); });
  for (const plan& asked : options_.plans) all.push_back({asked, {}});
  return all;
}

}  // namespace xferkit::detail
