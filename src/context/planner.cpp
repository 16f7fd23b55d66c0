#include "context/planner.hpp"

#include <algorithm>
#include <utility>

#include "job/shape.hpp"
#include "plan/calibrate.hpp"
#include "plan/decisions/job_key.hpp"
#include "tune/verify/inputs.hpp"
#include "util/process.hpp"

namespace xferkit::detail {
namespace {

// A program that names every job anew must not grow without end.
constexpr std::size_t most_undecided_records = 4096;

}  // namespace

void planner::record::choose(const plan& next) {
  chosen = next;
  one_chunk = false;
  arranged_for.reset();
}

// An application's runs find the caches cold and the workers asleep, as tuning's did not.
void planner::record::follow(const decision& made) {
  choose(made.plan);
  one_chunk = made.stays_one_chunk();
  decided = made;
  online.reset();
  drift.reset();
  if (!made.stale) drift.emplace(made.seconds, made.bytes, 1.5, 300e-6);
  if (drift && is_collective(made.key)) drift->allow_faster();  // It has the slowest rank's time.
}

planner::planner(engine& machine, const context_options& options)
    : machine_(machine),
      cache_(options.cache_dir.value_or(default_cache_folder())),
      overrides_(options),
      online_(options.online_tuning),
      events_(*machine.device.queues) {}

void planner::add_policy(std::shared_ptr<const policy> added) {
  policies_.add(std::move(added));
  forget_undecided();  // A stored decision for the new policy can be followed now.
}

void planner::forget_undecided() {
  for (auto entry = records_.begin(); entry != records_.end();) {
    entry = entry->second.decided ? std::next(entry) : records_.erase(entry);
  }
}

machine_rates planner::rates(bool may_measure) {
  // Frozen runs must not depend on the cache, and the host device's rates are not worth keeping.
  const bool stored = !overrides_.is_frozen() && !machine_.device.description.is_host();
  if (!rates_)
    rates_ = (stored ? cache_.load_rates(machine_key(machine_)) : std::nullopt)
                 .value_or(machine_rates{});
  if (!rates_->measured && may_measure) {
    rates_ = calibrate(machine_);
    if (stored && rates_->measured) cache_.store_rates(machine_key(machine_), *rates_);
  }
  return *rates_;
}

void planner::learn(const job_data& job, const decision_findings& found) {
  if (!found.must_run_whole && !found.had_wrong_plan) return;
  decision_findings& known = learned_[{job.name, job.tag}];
  known.must_run_whole = known.must_run_whole || found.must_run_whole;
  known.had_wrong_plan = true;
}

decision_findings planner::learned_about(const job_data& job) const {
  const auto found = learned_.find({job.name, job.tag});
  return found != learned_.end() ? found->second : decision_findings{};
}

void planner::describe_for_choice(const bound_job& job, bool one_chunk) {
  describe(job, machine_.info.capabilities, shape_);
  if (shape_.why_whole.empty() && (one_chunk || learned_about(*job.source).must_run_whole)) {
    shape_.why_whole = "tuning has not found its results right in chunks";
  }
}

schedule planner::arrange(const bound_job& job, const plan& chosen) {
  try {
    return policies_.of(chosen).arrange(chosen, shape_, machine_.info);
  } catch (const error& failure) {
    throw in_context(failure, *job.source, chosen);
  }
}

proposer planner::proposer_for(const bound_job& job) {
  describe_for_choice(job, false);
  if (online_) mark_packable(job, machine_, shape_);
  return {policies_, shape_, machine_.available(),
          overrides_.is_frozen() ? machine_rates{} : rates(false), 0};
}

std::vector<plan> planner::default_plans(const bound_job& job) {
  if (job.device_function == nullptr) return {plan::parse("hybrid:cpu=all")};
  return proposer_for(job).defaults();
}

bool planner::still_holds(const bound_job& job, const plan& picked, bool one_chunk) {
  describe_for_choice(job, one_chunk);
  try {
    const schedule planned = arrange(job, picked);
    machine_.runner.check(job, planned);
    return (planned.chunk_bytes == 0 || shape_.why_whole.empty()) &&
           (planned.cpu_threads == 0 || shape_.why_not_hybrid.empty());
  } catch (const error& failure) {
    if (failure.details().cuda_status != 0) throw;
    return false;
  }
}

planner::record planner::make_record(const bound_job& job) {
  record made;
  const decision_key key = key_for(job, machine_, objective_key({}));
  if (const auto forced = overrides_.forced_plan(key.job)) {
    made.chosen = *forced;
    made.fixed = true;
    return made;
  }
  const auto stored = overrides_.is_frozen() ? overrides_.frozen_decision(key) : cache_.load(key);
  if (stored) {
    learn(*job.source, stored->findings);
    made.fixed = overrides_.is_frozen();
    const bool search_again = stored->stale && may_search_online(job);
    if (made.fixed ||
        (!search_again && still_holds(job, stored->plan, stored->stays_one_chunk()))) {
      made.follow(*stored);
      if (made.fixed) made.drift.reset();
      return made;
    }
  }
  const std::vector<plan> defaults = default_plans(job);
  const auto possible = std::find_if(defaults.begin(), defaults.end(),
                                     [&](const plan& each) { return still_holds(job, each); });
  made.chosen = possible != defaults.end() ? *possible : defaults.front();
  start_online(job, made);
  return made;
}

planner::record& planner::record_for(const bound_job& job) {
  const std::uint64_t hash = job_hash(job);
  if (const auto found = records_.find(hash); found != records_.end()) return found->second;
  if (records_.size() > most_undecided_records) forget_undecided();
  return records_.emplace(hash, make_record(job)).first->second;
}

void planner::run(const bound_job& job, const plan& chosen) {
  describe(job, machine_.info.capabilities, shape_);
  machine_.runner.run(job, arrange(job, chosen), chosen);
}

void planner::arrange_chosen(const bound_job& job, record& known, std::size_t bytes) {
  if (known.arranged_for == std::pair(job.items, bytes)) return;
  if (known.fixed && !known.decided) {
    describe(job, machine_.info.capabilities, shape_);
  } else {
    describe_for_choice(job, known.one_chunk);
  }
  known.arranged = arrange(job, known.chosen);
  known.arranged_for = {job.items, bytes};
}

std::optional<error> planner::try_run(const bound_job& job, const schedule& planned,
                                      const plan& name) {
  try {
    machine_.runner.run(job, planned, name);
    return std::nullopt;
  } catch (const error& failure) {
    const bool refused =
        failure.code() == errc::out_of_memory || failure.code() == errc::unsupported;
    if (machine_.runner.started() || !refused) throw;
    return failure;
  }
}

void planner::run(const bound_job& job) {
  record& known = record_for(job);
  const std::size_t bytes = travelling_bytes(job);
  arrange_chosen(job, known, bytes);
  const std::size_t growths = machine_.runner.memory().growths();
  const stopwatch clock;
  if (const auto refusal = try_run(job, known.arranged, known.chosen))
    return run_fallback(job, known, *refusal);
  const double seconds = clock.seconds();
  const bool allocated = machine_.runner.memory().growths() != growths;
  if (known.online && !known.online->settled()) {
    known.online->record(seconds, bytes, allocated);
    advance_online(job, known);
  } else if (!allocated) {
    watch_for_drift(job, known, seconds, bytes);
  }
}

void planner::run_fallback(const bound_job& job, record& known, const error& refusal) {
  if (known.fixed) throw refusal;
  const bool searching = known.online && !known.online->settled();
  if (searching) {
    known.online->refuse(refusal.cause());
    advance_online(job, known);
  }
  for (const plan& frugal : default_plans(job)) {
    describe_for_choice(job, false);
    if (try_run(job, arrange(job, frugal), frugal)) continue;
    if (!searching) {
      known = {};
      known.chosen = frugal;
    }
    return;
  }
  throw refusal;
}

void planner::watch_for_drift(const bound_job& job, record& known, double seconds,
                              std::size_t bytes) {
  if (!known.drift || !known.drift->has_drifted(seconds, bytes)) return;
  known.drift.reset();
  if (known.decided) {
    known.decided->stale = true;
    cache_.mark_stale(*known.decided);
  }
  start_online(job, known);
}

bool planner::may_search_online(const bound_job& job) const {
  return online_ && job.device_function != nullptr && !learned_about(*job.source).had_wrong_plan;
}

void planner::start_online(const bound_job& job, record& known) {
  if (!may_search_online(job)) return;
  known.online =
      std::make_unique<online_search>(proposer_for(job), known.chosen, travelling_bytes(job));
  advance_online(job, known);
}

void planner::advance_online(const bound_job& job, record& known) {
  online_search& search = *known.online;
  while (!search.settled() && !still_holds(job, search.current())) {
    search.refuse("the device, a budget or the job's declarations rule it out");
  }
  known.choose(search.current());
  if (search.settled()) known.drift.emplace(search.best_seconds(), search.bytes(), 1.25, 5e-6);
}

}  // namespace xferkit::detail
