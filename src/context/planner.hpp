#pragma once

#include <xferkit/export.hpp>

#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "plan/decisions/decision_cache.hpp"
#include "plan/decisions/drift_watch.hpp"
#include "plan/decisions/overrides.hpp"
#include "tune/search/online_search.hpp"
#include "tune/tuner.hpp"

namespace xferkit::detail {

/// Chooses the plan for each job that a context runs, and keeps what tuning has found.
/// In order: a forced plan, a frozen decision, a tuned one, online tuning's, the default.
class planner {
 public:
  planner(engine& machine, const context_options& options);

  void add_policy(std::shared_ptr<const policy> added);

  void run(const bound_job& job);
  void run(const bound_job& job, const plan& chosen);
  [[nodiscard]] plan plan_for(const bound_job& job) { return record_for(job).chosen; }

  [[nodiscard]] XFERKIT_EXPORT report tune(const bound_job& job, const tune_options& options,
                                           consensus& peers);
  /// The report of a decision that spares tuning, if there is one.
  [[nodiscard]] XFERKIT_EXPORT std::optional<report> recall(const bound_job& job,
                                                            const tune_options& options,
                                                            std::size_t processes = 1);
  [[nodiscard]] std::optional<report> online_report(const bound_job& job);

  /// Every decision that this context has made or followed.
  [[nodiscard]] std::vector<decision> decisions() const;

 private:
  struct record {
    plan chosen;
    bool one_chunk = false;
    bool fixed = false;  ///< Forced or frozen: never replaced, whatever happens.
    std::optional<decision> decided;
    std::optional<drift_watch> drift;
    std::unique_ptr<online_search> online;

    /// `chosen` made concrete, for a job of these items and bytes.
    schedule arranged;
    std::optional<std::pair<std::size_t, std::size_t>> arranged_for;

    void choose(const plan& next);
    void follow(const decision& made);
  };

  [[nodiscard]] record& record_for(const bound_job& job);
  [[nodiscard]] record make_record(const bound_job& job);
  void forget_undecided();
  void learn(const job_data& job, const decision_findings& found);
  [[nodiscard]] decision_findings learned_about(const job_data& job) const;
  /// Fills `shape_` for a plan that the library picks: what tuning has learned counts too.
  void describe_for_choice(const bound_job& job, bool one_chunk);
  [[nodiscard]] bool still_holds(const bound_job& job, const plan& picked, bool one_chunk = false);
  /// Needs `shape_` to be the job's.
  [[nodiscard]] schedule arrange(const bound_job& job, const plan& chosen);
  [[nodiscard]] proposer proposer_for(const bound_job& job);
  [[nodiscard]] std::vector<plan> default_plans(const bound_job& job);
  [[nodiscard]] machine_rates rates(bool may_measure);

  void arrange_chosen(const bound_job& job, record& known, std::size_t bytes);
  /// Runs a schedule. Returns the refusal if it could not start for want of memory or support.
  [[nodiscard]] std::optional<error> try_run(const bound_job& job, const schedule& planned,
                                             const plan& name);
  void run_fallback(const bound_job& job, record& known, const error& refusal);
  void remember(const bound_job& job, tuning_result& result, const std::string& objective,
                bool open_search);
  void watch_for_drift(const bound_job& job, record& known, double seconds, std::size_t bytes);
  [[nodiscard]] bool may_search_online(const bound_job& job) const;
  void start_online(const bound_job& job, record& known);
  void advance_online(const bound_job& job, record& known);

  engine& machine_;
  policy_set policies_;
  decision_cache cache_;
  overrides overrides_;
  bool online_;
  event_stock events_;
  std::optional<machine_rates> rates_;
  std::optional<sensors> sensors_;
  std::unordered_map<std::uint64_t, record> records_;
  std::map<std::pair<std::string, std::string>, decision_findings> learned_;  ///< By name and tag.
  job_shape shape_;
};

}  // namespace xferkit::detail
