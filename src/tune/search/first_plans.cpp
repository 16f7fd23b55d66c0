#include "tune/search/first_plans.hpp"

#include <algorithm>

#include "job/shape.hpp"
#include "plan/policies/settings.hpp"
#include "transfer/staging.hpp"
#include "tune/search/time_limits.hpp"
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

plan first_plans::baseline() const {
  const plan bare = plain_whole().plan.without("chunk");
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
  all.push_back({baseline(), {}});
  return all;
}

}  // namespace xferkit::detail
