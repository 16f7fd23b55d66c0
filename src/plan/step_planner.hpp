#pragma once

#include <memory>
#include <optional>

#include "plan/job_records.hpp"
#include "steps/step_choice.hpp"

namespace xferkit::detail {

inline constexpr std::size_t most_step_slots = 64;

/// What a run of a job with steps may use, beside its plan.
struct step_conditions {
  std::size_t device_room = 0;
  std::size_t steps_done = 0;
  bool must_run_whole = false;  ///< Tuning has found its results wrong in chunks.
  bool all_ghosts = false;      ///< Then its halo may be too narrow, so it gets them all.
  bool queued = false;
  bool is_users_plan = false;            ///< See `step_limits::is_users_plan`.
  std::size_t guard = 0;                 ///< See `step_layout::guard`.
  bool must_travel = false;              ///< See `step_limits::must_travel`.
  std::optional<step_costs> costs = {};  ///< If the function has been timed.
};

/// A plan made concrete for a job with steps.
struct step_plan {
  plan name;  ///< With the `fuse`, `chunk` and `depth` that were chosen.
  step_limits limits;
  step_layout laid;
};

/// The plan, without settings, of a job with steps that has not been tuned.
[[nodiscard]] plan untuned_step_policy(const engine& machine);

/// What a run's time grows with: the job's travelling bytes, counted once for each step.
[[nodiscard]] std::size_t stepped_bytes(const bound_job& job);

/// The device memory that a job with steps may plan with.
[[nodiscard]] inline std::size_t room_for_steps(const engine& machine) {
  return machine.available().budgets.device;
}

/// Makes a plan concrete for a job with steps and at least one item. The policy says how the host's
/// memory is reached; `fuse`, `chunk` and `depth` are chosen unless the plan names them.
/// Throws `errc::invalid_argument`, `errc::unsupported` or `errc::out_of_memory`.
[[nodiscard]] step_plan lay_out_steps(const bound_job& job, const plan& chosen,
                                      const plan_chooser& chooser, const engine& machine,
                                      const step_conditions& conditions);

/// `plan_chooser::allows` for a job with steps. Throws like `lay_out_steps` if it cannot run at
/// all.
[[nodiscard]] bool allows_steps(const bound_job& job, const plan& picked,
                                const plan_chooser& chooser, const engine& machine,
                                const job_findings& found);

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

 private:
  [[nodiscard]] step_conditions untuned_conditions(const bound_job& job, const job_record& known);
  /// Takes at least one of the steps that are left, and returns how many are done then.
  std::size_t run_untuned(const std::shared_ptr<const bound_job>& job, job_record& known,
                          std::optional<queue> stream, std::size_t steps_done);
  /// Returns the refusal if memory ran short before the first call. `conditions` is left with the
  /// room that the plan took, and the steps that are done. With a `learner`, the first calls are
  /// timed for it.
  std::optional<error> try_run(const std::shared_ptr<const bound_job>& job, const plan& chosen,
                               step_conditions& conditions, std::optional<queue> stream,
                               job_record* learner);
  /// Marks the decision as stale once runs have lastingly stopped taking its time.
  void hold_against_decision(const bound_job& job, job_record& known, double seconds);

  engine& machine_;
  job_records& records_;
};

}  // namespace xferkit::detail
