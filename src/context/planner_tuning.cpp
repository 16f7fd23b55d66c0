// The half of the planner that makes decisions and reports on them.

#include <algorithm>
#include <utility>

#include "context/planner.hpp"
#include "plan/calibrate.hpp"
#include "plan/decisions/job_key.hpp"
#include "tune/sampler.hpp"

namespace xferkit::detail {
namespace {

/// Frees what tuning made the workspace grow by.
class workspace_guard {
 public:
  explicit workspace_guard(workspace& memory) : memory_(memory), before_(memory.arena_sizes()) {}
  workspace_guard(const workspace_guard&) = delete;
  workspace_guard& operator=(const workspace_guard&) = delete;
  ~workspace_guard() { memory_.shrink_to(before_); }

 private:
  workspace& memory_;
  by_kind<std::size_t> before_;
};

}  // namespace

void planner::remember(const bound_job& job, tuning_result& result, const std::string& objective,
                       bool open_search) {
  const decision made{key_for(job, machine_, objective),
                      result.report.best().plan,
                      result.expected_seconds,
                      travelling_bytes(job),
                      result.report.digest,
                      seconds_since_1970(),
                      false,
                      result.findings};
  const auto& timed_plan = result.report.candidates;
  const bool chunks_passed =
      std::any_of(timed_plan.begin(), timed_plan.end(), [](const candidate& each) {
        return each.status == status::ok && each.plan.policy() == "pipelined";
      });
  if (chunks_passed && open_search) learned_.erase({made.key.job, made.key.tag});
  learn(*job.source, made.findings);
  if (made.findings.must_run_whole || made.findings.had_wrong_plan) forget_undecided();

  record& known = record_for(job);
  if (known.fixed) {
    result.report.notes.push_back("Runs keep to the forced or frozen plan " + known.chosen.text() +
                                  ".");
    return;
  }
  // A doubtful winner is still the only plan that is known to be right, unless one was decided
  // before.
  if (!result.conclusive && known.decided && !made.findings.must_run_whole) return;
  known.follow(made);
  if (!result.conclusive) {
    known.decided.reset();
    known.drift.reset();
  } else if (open_search) {
    cache_.store(made);  // A search among a few named plans says nothing about the rest.
  }
}

report planner::tune(const bound_job& job, const tune_options& options, consensus& peers) try {
  const record& known = record_for(job);
  const device_description& device = machine_.device.description;
  if (!sensors_) sensors_ = open_sensors(device.uuid, device.pci_id);
  tuning_result result;
  {
    const workspace_guard guard(machine_.runner.memory());
    machine_.runner.memory().make_room();
    const std::string held =
        peers.leaders(known.decided && !known.fixed ? known.chosen.text() : "");
    const auto incumbent = held.empty() ? std::nullopt : std::optional(plan::parse(held));
    // A group of processes shares the machine, so it measures at one moment, and its rates are not
    // kept.
    const auto shared_rates = [&](bool may_measure) {
      return may_measure && !peers.alone() ? calibrate(machine_) : rates(may_measure);
    };
    const tuning_setup setup{machine_, policies_, events_, *sensors_, shared_rates, incumbent};
    result = detail::tune(job, options, setup, peers);
  }
  peers.wait_for_all();  // Nothing is remembered if any process has failed.
  remember(job, result, objective_key(options, peers.size()), options.plans.empty());
  // The next run is then a warm one, if the memory can be had.
  static_cast<void>(failure_of([&] {
    record& now = record_for(job);
    arrange_chosen(job, now, travelling_bytes(job));
    machine_.runner.acquire(job, now.arranged);
  }));
  return std::move(result.report);
} catch (const error& failure) {
  throw in_context(failure, *job.source, plan());  // Only copies were written.
}

std::optional<report> planner::recall(const bound_job& job, const tune_options& options,
                                      std::size_t processes) {
  record& known = record_for(job);
  const std::string objective = objective_key(options, processes);
  if (!known.fixed) {
    const bool at_hand = known.decided && known.decided->key.objective == objective;
    const auto found = at_hand || overrides_.is_frozen()
                           ? known.decided
                           : cache_.load(key_for(job, machine_, objective));
    if (!found || found->stale || found->key.objective != objective ||
        !still_holds(job, found->plan, found->stays_one_chunk())) {
      return std::nullopt;
    }
    learn(*job.source, found->findings);
    if (!at_hand) known.follow(*found);
  }
  report recalled = blank_report(job, machine_.device);
  recalled.objective = options.objective;
  candidate& only = recalled.candidates.emplace_back();
  only.plan = known.chosen;
  only.status = known.decided ? status::ok : status::unverified;
  if (known.decided) {
    only.median_seconds = known.decided->seconds;
    recalled.digest = known.decided->digest;
    recalled.notes.emplace_back(known.fixed ? "A frozen decision: nothing was run."
                                            : "A stored decision: nothing was run.");
  } else {
    only.reason = "XFERKIT_PLAN forces it";
  }
  return recalled;
}

std::optional<report> planner::online_report(const bound_job& job) {
  const record& known = record_for(job);
  if (!known.online) return std::nullopt;
  report seen = blank_report(job, machine_.device);
  seen.candidates = known.online->candidates();
  if (seen.candidates.front().samples_seconds.empty()) return std::nullopt;
  seen.notes.emplace_back(
      "Online tuning: the samples are the application's own runs, and these plans "
      "were not compared for results.");
  if (!known.online->settled()) seen.notes.emplace_back("The search has not settled yet.");
  return seen;
}

std::vector<decision> planner::decisions() const {
  std::vector<decision> made;
  for (const auto& [hash, known] : records_) {
    if (known.decided) made.push_back(*known.decided);
  }
  std::sort(made.begin(), made.end(),
            [](const decision& a, const decision& b) { return a.key.all() < b.key.all(); });
  return made;
}

}  // namespace xferkit::detail
