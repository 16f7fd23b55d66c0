#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "plan/call_costs.hpp"
#include "plan/decisions/decision.hpp"
#include "plan/decisions/drift_watch.hpp"
#include "plan/decisions/job_key.hpp"
#include "plan/online_search.hpp"
#include "platform/chooser.hpp"
#include "steps/step_choice.hpp"
#include "transfer/profile.hpp"

namespace xferkit::detail {

/// What the first runs of a job that has not been tuned have shown.
struct lessons {
  bool are_over = true;
  bool may_grow = true;      ///< False once the function has run out of memory.
  bool ran_plainly = false;  ///< Its very first run did, and does not count among these:
  std::size_t runs = 0;
  call_costs costs;
  plan usual;  ///< With the chunks that suit the link and the budgets.
  plan best;   ///< With those that suit the function too.
};

/// How a context runs the jobs that share a decision, and what their runs have shown.
struct job_record {
  plan chosen;
  bool checked = false;        ///< Tuning has compared its results, for these very declarations.
  bool one_chunk = false;      ///< The policy must not choose a chunk size.
  bool fixed = false;          ///< Forced or frozen: never replaced, whatever happens.
  bool awaits_inputs = false;  ///< The plan is a default, picked without a look at the data.
  job_findings found;          ///< About jobs of its kind, when its default plan was picked.
  decision_key findings_key;
  std::size_t findings_seen = 0;  ///< `findings_book::changes` when it was last held against them.
  lessons learned;
  std::optional<step_costs> costs_of_steps;  ///< Once a job with steps has timed its first calls.
  std::optional<decision> decided;
  std::optional<drift_watch> drift;
  std::unique_ptr<online_search> online;
  chooser helpers{true, host_profile().best_rate_alone};

  /// `chosen` made concrete, for a job of these items and bytes.
  schedule arranged;
  std::optional<std::pair<std::size_t, std::size_t>> arranged_for;

  /// A plan that needs less, followed for a while after `chosen` could not get its memory.
  plan stand_in;
  std::size_t stand_in_runs = 0;
  std::size_t next_stand_in_runs = 1;

  [[nodiscard]] const plan& next_plan() const { return stand_in_runs != 0 ? stand_in : chosen; }
  [[nodiscard]] bool is_searching() const { return online && !online->settled(); }

  void choose(const plan& next) {
    chosen = next;
    awaits_inputs = false;
    checked = false;
    one_chunk = false;
    arranged_for.reset();
    stand_in_runs = 0;
  }

  // An application's runs find the caches cold and the workers asleep, as tuning's did not.
  void follow(const decision& made) {
    choose(made.plan);
    checked = true;
    learned.are_over = true;
    one_chunk = made.stays_one_chunk();
    decided = made;
    online.reset();
    drift.reset();
    if (!made.stale) drift.emplace(made.seconds, made.bytes, 1.5, 300e-6);
    // A collective decision has the slowest rank's time.
    if (drift && (is_collective(made.key) || made.findings.untouched_outputs))
      drift->allow_faster();
  }
};

}  // namespace xferkit::detail
