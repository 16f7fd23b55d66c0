#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "plan/decisions/findings_book.hpp"
#include "plan/decisions/overrides.hpp"
#include "plan/job_record.hpp"
#include "plan/plan_chooser.hpp"

namespace xferkit::detail {

/// Knows which plan each of a context's jobs follows. In order: a forced plan, a frozen decision, a
/// tuned one, online tuning's, the default.
class job_records {
 public:
  job_records(engine& machine, const context_options& options);

  [[nodiscard]] job_record& of(const bound_job& job);
  /// The same where the job's inputs may be read now, so that an untuned plan can pack them.
  [[nodiscard]] job_record& of_ready(const bound_job& job);
  /// The record's plan made concrete for this job.
  [[nodiscard]] const schedule& schedule_of(const bound_job& job, job_record& known);
  /// Plans that are safe for any kernel: the best first, and then ones that need less and less.
  [[nodiscard]] std::vector<plan> default_plans(const bound_job& job, const restrictions& limits,
                                                bool may_read_inputs = false);
  /// The first of those that can run.
  [[nodiscard]] plan default_plan(const bound_job& job, const restrictions& limits,
                                  bool may_read_inputs = false);
  /// The one that the job's untuned runs have settled on, if they have.
  [[nodiscard]] std::optional<plan> learned_plan(const bound_job& job);
  /// After a run in which the function ran short of memory: takes a plan that leaves it more.
  void make_room_for_function(const bound_job& job, job_record& known);
  /// For a plan that tuning has not checked. It looks in the cache folder.
  [[nodiscard]] restrictions unchecked_limits(const bound_job& job);

  /// A stored or frozen decision for this key, if it still holds.
  [[nodiscard]] std::optional<decision> load(const bound_job& job, const decision_key& key);
  [[nodiscard]] bool still_holds(const bound_job& job, const decision& made);
  /// Every decision that this context has made or followed.
  [[nodiscard]] std::vector<decision> decisions() const;

  void add_policy(std::shared_ptr<const policy> added);
  /// Does nothing unless online tuning is on, and safe for this job.
  void start_online(const bound_job& job, job_record& known);
  /// Takes on the search's next plan that may run.
  void advance_online(const bound_job& job, job_record& known);

  /// Whether untuned runs size their chunks by the clock. The host device's times say nothing, and
  /// would only make its runs differ, so there it is for tests to turn on.
  [[nodiscard]] bool times_calls() const { return times_calls_; }
  void time_calls() { times_calls_ = true; }

  [[nodiscard]] bool is_frozen() const { return overrides_.is_frozen(); }
  [[nodiscard]] const decision_cache& cache() const { return cache_; }
  [[nodiscard]] findings_book& findings() { return findings_; }
  [[nodiscard]] plan_chooser& chooser() { return chooser_; }

 private:
  [[nodiscard]] job_record make_record(const bound_job& job);
  [[nodiscard]] bool is_disproved(const bound_job& job, const job_record& known);
  [[nodiscard]] bool may_search_online(const bound_job& job);
  [[nodiscard]] proposer proposer_for(const bound_job& job, const restrictions& limits,
                                      bool may_pack);
  void forget_undecided();

  engine& machine_;
  decision_cache cache_;
  overrides overrides_;
  findings_book findings_;
  plan_chooser chooser_;
  bool online_;
  bool times_calls_;
  std::unordered_map<std::uint64_t, job_record> records_;
};

}  // namespace xferkit::detail
