#pragma once

#include <memory>
#include <optional>

#include "plan/job_records.hpp"
#include "steps/step_layout.hpp"

namespace xferkit::detail {

/// What a run of a job with steps may use, beside its plan.
struct step_conditions {
  std::size_t device_room = 0;
  bool must_run_whole = false;  ///< Tuning has found its results wrong in chunks.
  bool queued = false;
  std::size_t guard = 0;  ///< See `step_layout::guard`.
};

/// The device memory that a job with steps may plan with: what is free, less room for scratch.
[[nodiscard]] std::size_t room_for_steps(const engine& machine);

/// Makes a plan concrete for a job with steps and at least one item. The policy says how the host's
/// memory is reached; `fuse`, `chunk` and `depth` are chosen unless the plan names them.
/// Throws `errc::invalid_argument`, `errc::unsupported` or `errc::out_of_memory`.
[[nodiscard]] step_layout lay_out_steps(const bound_job& job, const plan& chosen,
                                        const plan_chooser& chooser, const engine& machine,
                                        const step_conditions& conditions);

/// The plan with the `fuse`, `chunk` and `depth` that it was laid out with.
[[nodiscard]] plan as_laid_out(const bound_job& job, const plan& chosen, const step_layout& laid);

/// Runs jobs with steps: by a named, forced or tuned plan, or else by the one that is expected to
/// be best.
class step_planner {
 public:
  step_planner(engine& machine, job_records& records) : machine_(machine), records_(records) {}

  /// With a stream, the run is queued on it.
  void run(const std::shared_ptr<const bound_job>& job, const plan* named,
           std::optional<queue> stream);
  /// The plan that `run` would follow, with all its settings.
  [[nodiscard]] plan plan_for(const bound_job& job);
  /// The same if nothing had been tuned or forced.
  [[nodiscard]] plan untuned_plan(const bound_job& job);

 private:
  [[nodiscard]] plan untuned_policy() const;

  engine& machine_;
  job_records& records_;
};

}  // namespace xferkit::detail
