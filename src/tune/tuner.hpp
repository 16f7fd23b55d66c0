#pragma once

#include <xferkit/options.hpp>
#include <xferkit/report.hpp>

#include <functional>
#include <optional>

#include "plan/cost_model.hpp"
#include "plan/decisions/findings.hpp"
#include "plan/policies/policy_set.hpp"
#include "platform/sensors.hpp"
#include "run/engine.hpp"
#include "tune/consensus.hpp"
#include "tune/verify/observers.hpp"

namespace xferkit::detail {

/// What a context lends the tuner.
struct tuning_setup {
  engine& machine;
  const policy_set& policies;
  event_stock& events;
  const sensors& meters;
  /// The machine's rates. If they are not known yet, they are measured only when asked for.
  std::function<machine_rates(bool may_measure)> rates;
  /// What a call of `run` does before its plan starts.
  std::function<void()> call_overhead;
  std::optional<plan> incumbent;
  /// What `run` comes to follow without a decision. It may ask for runs of the copy to learn that.
  std::function<plan(const bound_job& copy, const std::function<bool(pacer&)>& run)> untuned;
  /// What is known to be wrong. Tuning adds to it, even if it then throws.
  job_findings& findings;
};

struct tuning_result {
  xferkit::report report;
  /// False if better data or more time might give another winner.
  bool conclusive = false;
  /// False if the plan of an untuned run was faster, or the budget ended before it could be timed.
  bool matches_untuned_plan = true;
  decision_findings findings;
  /// The winner's time, scaled to the whole job if only a prefix was timed.
  double expected_seconds = 0;
};

/// Proposes, verifies, times, decides and explains. Throws if no plan can run.
[[nodiscard]] tuning_result tune(const bound_job& job, const tune_options& options,
                                 const tuning_setup& setup, consensus& peers);

/// A report that says which job and device it is about, and nothing else yet.
[[nodiscard]] report blank_report(const bound_job& job, const backend& device);

}  // namespace xferkit::detail
