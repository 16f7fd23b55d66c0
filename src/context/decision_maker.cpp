#include "context/decision_maker.hpp"

#include <algorithm>
#include <utility>

#include "job/bind.hpp"
#include "plan/calibrate.hpp"
#include "plan/untuned_run.hpp"
#include "run/memory_need.hpp"
#include "tune/explain/format.hpp"
#include "tune/sampler.hpp"
#include "tune/step_tuner.hpp"
#include "util/process.hpp"

namespace xferkit::detail {
namespace {

/// Keeps the pool small while many plans are tried, and frees what they made it grow by.
class frugal_scope {
 public:
  explicit frugal_scope(engine& machine) : machine_(machine) {
    machine.moves.finish_all();
    for (const memory_kind kind : all_memory_kinds) {
      held_before_[kind] = machine.held(kind);
      if (held_before_[kind] > machine.memory.room(kind)) machine.release_memory(kind);
    }
    machine.pool.set_frugal(true);
  }
  frugal_scope(const frugal_scope&) = delete;
  frugal_scope& operator=(const frugal_scope&) = delete;
  ~frugal_scope() {
    machine_.pool.set_frugal(false);
    for (const memory_kind kind : all_memory_kinds) {
      if (machine_.held(kind) > held_before_[kind]) machine_.release_memory(kind);
    }
  }

 private:
  engine& machine_;
  by_kind<std::size_t> held_before_;
};

}  // namespace

tuning_result decision_maker::search(const bound_job& job, const tune_options& options,
                                     consensus& peers) {
  const job_record& known = records_.of(job);
  // A forced plan that runs would refuse is an error here too.
  if (known.fixed) static_cast<void>(records_.chooser().policies().of(known.chosen));
  const device_description& device = machine_.device.description;
  if (!sensors_) {
    sensors_ = open_sensors(device.uuid, device.pci_id);
    sensors_->cpus = machine_.workers.cpus();
  }
  const frugal_scope frugal(machine_);
  const std::string held = peers.leaders(known.decided && !known.fixed ? known.chosen.text() : "");
  const auto incumbent = held.empty() ? std::nullopt : std::optional(plan::parse(held));
  // Processes that share the machine measure it at one moment, and their rates are not kept.
  const auto rates = [&](bool may_measure) {
    return may_measure && !peers.alone() ? calibrate(machine_)
                                         : records_.chooser().rates(may_measure);
  };
  bound_job rebound;
  const auto call_overhead = [&] {
    bind(*job.source, machine_.device, machine_.workers, rebound);
    static_cast<void>(records_.of(rebound));
  };
  const auto untuned = [&](const bound_job& copy, const std::function<bool(pacer&)>& run) {
    if (const auto learned = records_.learned_plan(job)) return *learned;
    const plan usual = records_.default_plan(job, records_.unchecked_limits(job), true);
    return rehearse_untuned_runs(machine_, records_, copy, usual, run);
  };
  job_findings found = records_.findings().about(job);
  try {
    if (has_steps(*job.source) && !peers.alone())
      throw error(errc::unsupported, "each process must tune a job with steps by itself");
    tuning_result result =
        has_steps(*job.source)
            ? tune_steps(job, options, machine_, records_.chooser(), found)
            : detail::tune(job, options,
                           {machine_, records_.chooser().policies(), events_, *sensors_, rates,
                            call_overhead, incumbent, untuned, found},
                           peers);
    records_.findings().add(job, found);
    return result;
  } catch (...) {
    records_.findings().add(job, found);
    throw;
  }
}

void decision_maker::remember(const bound_job& job, tuning_result& result,
                              const std::string& objective, bool open_search) {
  const decision made{key_for(job, machine_, objective),
                      result.report.best().plan,
                      result.expected_seconds,
                      stepped_bytes(job),
                      result.report.digest,
                      seconds_since_1970(),
                      false,
                      result.findings,
                      scratch_samples(job, machine_.temporaries)};
  job_record& known = records_.of(job);
  if (known.fixed) {
    result.report.notes.push_back("Runs keep to the forced or frozen plan " +
                                  brief_text(known.chosen) + ".");
    return;
  }
  if (!result.conclusive && (known.decided || !result.matches_untuned_plan)) {
    result.report.notes.emplace_back("Nothing is stored, and runs keep to the plan that they had.");
    return;
  }
  known.follow(made);
  known.helpers.trust_helpers();
  if (!result.conclusive) {
    known.decided.reset();
    known.drift.reset();
  } else if (open_search) {
    records_.cache().store(made);  // A search among a few named plans says nothing about the rest.
  }
}

report decision_maker::tune(const bound_job& job, const tune_options& options,
                            consensus& peers) try {
  const stopwatch whole_call;
  tuning_result result = search(job, options, peers);
  peers.wait_for_all();  // No decision is remembered if any process has failed.
  remember(job, result, objective_key(options, peers.size()), options.plans.empty());
  // The next run is then a warm one, if the memory can be had.
  if (!has_steps(*job.source)) {
    static_cast<void>(failure_of(
        [&] { machine_.new_run(job)->warm_up(records_.schedule_of(job, records_.of(job))); }));
  }
  result.report.tuning_seconds = whole_call.seconds();
  return std::move(result.report);
} catch (const error& failure) {
  throw in_context(failure, *job.source, plan());  // Only copies were written.
}

std::optional<report> decision_maker::recall(const bound_job& job, const tune_options& options,
                                             std::size_t processes) {
  job_record& known = records_.of(job);
  const std::string objective = objective_key(options, processes);
  if (!known.fixed) {
    const bool at_hand = known.decided && known.decided->key.objective == objective;
    const auto found = at_hand || records_.is_frozen()
                           ? known.decided
                           : records_.load(job, key_for(job, machine_, objective));
    if (!found || found->stale || found->key.objective != objective) return std::nullopt;
    // A plan that the caller names may do what the library would not choose, such as registering.
    const bool named =
        at_hand && std::count(options.plans.begin(), options.plans.end(), found->plan) != 0;
    if (!named && !records_.still_holds(job, *found)) return std::nullopt;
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

std::optional<report> decision_maker::online_report(const bound_job& job) {
  const job_record& known = records_.of(job);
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

}  // namespace xferkit::detail
