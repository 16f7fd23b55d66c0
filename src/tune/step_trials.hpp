#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "plan/step_planner.hpp"
#include "steps/step_run.hpp"
#include "tune/verify/working_copy.hpp"

namespace xferkit::detail {

/// The job of a working copy, cut short to this many steps.
[[nodiscard]] std::shared_ptr<const bound_job> first_steps(const working_copy& data,
                                                           std::size_t steps);
/// The same, but it ends with the job's last step, in which a function may do more than in others.
[[nodiscard]] std::shared_ptr<const bound_job> first_and_last_steps(const working_copy& data,
                                                                    std::size_t most);

/// Runs a job with steps on copies of its first items.
class step_trials {
 public:
  step_trials(const bound_job& job, engine& machine, const plan_chooser& chooser)
      : job_(job), machine_(machine), chooser_(chooser) {}

  [[nodiscard]] const bound_job& job() const { return job_; }
  [[nodiscard]] engine& machine() const { return machine_; }

  /// Nothing if it does not fit. A plan that is malformed throws.
  std::optional<step_plan> laid_out(const bound_job& job, const plan& chosen,
                                    step_conditions conditions);
  /// Throws in that case too.
  step_plan required(const bound_job& job, const plan& chosen, const step_conditions& conditions);
  /// Why the latest plan did not fit.
  [[nodiscard]] std::string refusal() const { return refusal_ ? refusal_->cause() : ""; }

  /// A copy of as many of the first `items` as there is memory for, and as `suits`.
  std::unique_ptr<working_copy> copy_first(std::size_t items, const step_plan& whole_job,
                                           const std::function<bool(const bound_job&)>& suits);

  /// Calls `body` with a run from the starting state, and returns its time.
  double run(working_copy& data, const std::shared_ptr<const bound_job>& job,
             const step_plan& planned,
             const std::function<void(step_run&)>& body = &step_run::execute);

 private:
  const bound_job& job_;
  engine& machine_;
  const plan_chooser& chooser_;
  std::optional<error> refusal_;
};

}  // namespace xferkit::detail
