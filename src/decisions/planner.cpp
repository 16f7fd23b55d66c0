#include "decisions/planner.hpp"

#include <algorithm>
#include <utility>

#include "decisions/job_key.hpp"
#include "execute/shape.hpp"
#include "system/process.hpp"
#include "tune/calibrate.hpp"
#include "tune/inputs.hpp"
#include "tune/sampler.hpp"

namespace xferkit::detail {
namespace {

// A program that names every job anew must not grow without end.
constexpr std::size_t most_undecided_records = 4096;

std::size_t travelling_bytes(const bound_job& job) {
  const traffic bytes = declared_traffic(job);
  return bytes.in + bytes.out;
}

bool is_refusal(const error& failure) {
  return failure.code() == errc::out_of_memory || failure.code() == errc::unsupported;
}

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

void planner::record::choose(const plan& next) {
  chosen = next;
  arranged_for.reset();
}

// An application's runs find the caches cold and the workers asleep, as tuning's did not.
void planner::record::follow(const decision& made) {
  choose(made.plan);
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

schedule planner::arrange(const bound_job& job, const plan& chosen) {
  describe(job, machine_.info.capabilities, shape_);
  try {
    return policies_.of(chosen).arrange(chosen, shape_, machine_.info);
  } catch (const error& failure) {
    throw in_context(failure, *job.source, chosen);
  }
}

proposer planner::proposer_for(const bound_job& job) {
  describe(job, machine_.info.capabilities, shape_);
  if (online_) mark_packable(job, machine_, shape_);
  return {policies_, shape_, machine_.available(),
          overrides_.is_frozen() ? machine_rates{} : rates(false), 0};
}

std::vector<plan> planner::default_plans(const bound_job& job) {
  if (job.device_function == nullptr) return {plan::parse("hybrid:cpu=all")};
  return proposer_for(job).defaults();
}

bool planner::still_holds(const bound_job& job, const plan& stored) {
  try {
    const schedule planned = arrange(job, stored);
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
  } else if (const auto frozen = overrides_.frozen_decision(key)) {
    made.chosen = frozen->plan;
    made.decided = frozen;
    made.fixed = true;
  } else if (const auto stored = overrides_.is_frozen() ? std::nullopt : cache_.load(key);
             stored && !(stored->stale && online_) && still_holds(job, stored->plan)) {
    made.follow(*stored);
  } else {
    const std::vector<plan> defaults = default_plans(job);
    const auto possible = std::find_if(defaults.begin(), defaults.end(),
                                       [&](const plan& each) { return still_holds(job, each); });
    made.chosen = possible != defaults.end() ? *possible : defaults.front();
    if (online_) start_online(job, made);
  }
  return made;
}

planner::record& planner::record_for(const bound_job& job) {
  const std::uint64_t hash = job_hash(job);
  if (const auto found = records_.find(hash); found != records_.end()) return found->second;
  if (records_.size() > most_undecided_records) forget_undecided();
  return records_.emplace(hash, make_record(job)).first->second;
}

void planner::run(const bound_job& job, const plan& chosen) {
  machine_.runner.run(job, arrange(job, chosen), chosen);
}

void planner::run(const bound_job& job) {
  record& known = record_for(job);
  try {
    run_chosen(job, known);
  } catch (const error& failure) {
    if (known.fixed || machine_.runner.started() || !is_refusal(failure)) throw;
    run_fallback(job, known, failure);
  }
}

void planner::run_chosen(const bound_job& job, record& known) {
  const std::pair size(job.items, travelling_bytes(job));
  if (known.arranged_for != size) {
    known.arranged = arrange(job, known.chosen);
    known.arranged_for = size;
  }
  const std::size_t growths = machine_.runner.memory().growths();
  const stopwatch clock;
  machine_.runner.run(job, known.arranged, known.chosen);
  const double seconds = clock.seconds();
  if (machine_.runner.memory().growths() == growths) observe(job, known, seconds, size.second);
}

void planner::run_fallback(const bound_job& job, record& known, const error& refusal) {
  const bool searching = known.online && !known.online->settled();
  if (searching) {
    known.online->refuse(refusal.cause());
    advance_online(job, known);
  }
  for (const plan& frugal : default_plans(job)) {
    try {
      run(job, frugal);
    } catch (const error& failure) {
      if (machine_.runner.started() || !is_refusal(failure)) throw;
      continue;
    }
    if (!searching) {
      known = {};
      known.chosen = frugal;
    }
    return;
  }
  throw refusal;
}

void planner::observe(const bound_job& job, record& known, double seconds, std::size_t bytes) {
  if (known.online && !known.online->settled()) {
    known.online->record(seconds, bytes);
    return advance_online(job, known);
  }
  if (!known.drift || !known.drift->has_drifted(seconds, bytes)) return;
  known.drift.reset();
  if (known.decided) {
    known.decided->stale = true;
    cache_.store(*known.decided);
  }
  if (online_) start_online(job, known);
}

void planner::start_online(const bound_job& job, record& known) {
  if (job.device_function == nullptr) return;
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

report planner::tune(const bound_job& job, const tune_options& options, consensus& team) try {
  record& known = record_for(job);
  const device_description& device = machine_.device.description;
  if (!sensors_) sensors_ = open_sensors(device.uuid, device.pci_id);
  tuning_result result;
  {
    const workspace_guard guard(machine_.runner.memory());
    const std::string held = team.leaders(known.decided && !known.fixed ? known.chosen.text() : "");
    const auto incumbent = held.empty() ? std::nullopt : std::optional(plan::parse(held));
    // A team shares the machine, so it measures at one moment, and its rates are not kept.
    const auto team_rates = [&](bool may_measure) {
      return may_measure && !team.alone() ? calibrate(machine_) : rates(may_measure);
    };
    const tuning_setup setup{machine_, policies_, events_, *sensors_, team_rates, incumbent};
    result = detail::tune(job, options, setup, team);
  }
  team.wait_for_all();  // Nothing is remembered if any process has failed.
  const plan& winner = result.report.best().plan;
  if (known.fixed) {
    result.report.notes.push_back("Runs keep to the forced or frozen plan " + known.chosen.text() +
                                  ".");
  } else if (result.conclusive) {
    known.follow({key_for(job, machine_, objective_key(options, team.size())), winner,
                  result.expected_seconds, travelling_bytes(job), result.report.digest,
                  seconds_since_1970()});
    // A race among a few named plans says nothing about the rest.
    if (options.plans.empty()) cache_.store(*known.decided);
  }
  // The next run is then a warm one, if the memory can be had.
  static_cast<void>(failure_of([&] { machine_.runner.acquire(job, arrange(job, known.chosen)); }));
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
        !still_holds(job, found->plan)) {
      return std::nullopt;
    }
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
