#pragma once

#include <xferkit/plan.hpp>

#include <algorithm>
#include <vector>

namespace xferkit::detail {

/// What tuning learned about a job, beyond its best plan. It limits what the library may pick
/// later.
struct decision_findings {
  bool one_chunk = false;  ///< The winner was checked as one chunk, and must not grow into more.
  bool must_run_whole = false;  ///< Chunks were wrong, or could not be checked: at any size.
  bool had_wrong_plan = false;  ///< So no plan that has not been checked may be tried.
  bool untouched_outputs =
      false;  ///< The time includes page faults, which later runs may not take.
};

/// What tuning has ever disproved about a job's declarations. It only grows.
struct job_findings {
  bool must_run_whole = false;
  bool had_wrong_plan = false;
  std::vector<plan> wrong_plans;

  [[nodiscard]] bool shows_wrong(const plan& tried) const {
    return std::find(wrong_plans.begin(), wrong_plans.end(), tried) != wrong_plans.end();
  }

  /// Returns whether any of it was new.
  bool add(const job_findings& more) {
    const bool had_wrong = more.had_wrong_plan || more.must_run_whole || !more.wrong_plans.empty();
    bool grew = (more.must_run_whole && !must_run_whole) || (had_wrong && !had_wrong_plan);
    must_run_whole = must_run_whole || more.must_run_whole;
    had_wrong_plan = had_wrong_plan || had_wrong;
    for (const plan& each : more.wrong_plans) {
      if (shows_wrong(each)) continue;
      wrong_plans.push_back(each);
      grew = true;
    }
    return grew;
  }
};

}  // namespace xferkit::detail
