#include "plan/job_records.hpp"

#include <algorithm>
#include <utility>

#include "plan/policies/chunk_size.hpp"
#include "run/memory_need.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

// A program that names every job anew must not grow without end.
constexpr std::size_t most_undecided_records = 4096;

}  // namespace

// Frozen runs must not depend on the cache, and the host device's rates are not worth keeping.
job_records::job_records(engine& machine, const context_options& options)
    : machine_(machine),
      cache_(options.cache_dir.value_or(default_cache_folder())),
      overrides_(options),
      findings_(machine, cache_),
      chooser_(machine,
               is_frozen() || machine.device.description.is_host() ? decision_cache("") : cache_),
      online_(options.online_tuning),
      times_calls_(!machine.device.description.is_host()) {}

void job_records::add_policy(std::shared_ptr<const policy> added) {
  chooser_.policies().add(std::move(added));
  forget_undecided();  // A stored decision for the new policy can be followed now.
}

void job_records::forget_undecided() {
  for (auto entry = records_.begin(); entry != records_.end();) {
    entry = entry->second.decided ? std::next(entry) : records_.erase(entry);
  }
}

restrictions job_records::unchecked_limits(const bound_job& job) {
  return {findings_.about_its_kind(job)};
}

proposer job_records::proposer_for(const bound_job& job, const restrictions& limits,
                                   bool may_pack) {
  return chooser_.proposer_for(job, limits, is_frozen() ? machine_rates{} : chooser_.rates(false),
                               may_pack);
}

std::vector<plan> job_records::default_plans(const bound_job& job, const restrictions& limits,
                                             bool may_read_inputs) {
  if (job.device_function == nullptr) return {plan::parse("hybrid:cpu=all")};
  const bool may_pack =
      may_read_inputs && declared_traffic(job).in >= least_packed_by_default && !is_frozen();
  const proposer offered = proposer_for(job, limits, may_pack);
  std::vector<plan> plans = offered.defaults();
  // An interpreter's call takes as long as this much does to travel. A long job can afford twice
  // that, which leaves the calling thread time to feed the link.
  constexpr std::size_t worth_a_call = 4 * mib;
  const std::size_t chunk = plans.front().bytes("chunk").value_or(too_large);
  if (job.source->costly_calls && chunk < worth_a_call) {
    plans.insert(plans.begin(), in_chunks_of(plans.front(), worth_a_call));
  } else if (job.source->costly_calls && chunk == worth_a_call &&
             plans.front().policy() == "pipelined" &&
             offered.shape().split_bytes >= 16 * worth_a_call) {
    plans.insert(plans.begin(),
                 plans.front().with_bytes("chunk", 2 * chunk).with_bytes("block", chunk));
  }
  // Kept chunks take places in the pipeline too, and too few others would keep the link waiting.
  const auto is_kept = [](const bound_buffer& each) { return each.is_partly_kept(); };
  if (plans.front().policy() == "pipelined" &&
      std::any_of(job.buffers.begin(), job.buffers.end(), is_kept))
    plans.insert(plans.begin(), plans.front().with_number("depth", least_staging_depth * 5 / 3));
  return plans;
}

std::optional<plan> job_records::learned_plan(const bound_job& job) {
  const lessons& learned = of(job).learned;
  const bool holds = learned.runs != 0 && learned.are_over &&
                     chooser_.allows(job, learned.best, unchecked_limits(job));
  return holds ? std::optional(learned.best) : std::nullopt;
}

void job_records::make_room_for_function(const bound_job& job, job_record& known) {
  if (known.fixed || job.device_function == nullptr) return;
  const bool fits = chooser_.allows(job, known.chosen, {{}, known.one_chunk});
  if (fits && (known.checked || known.is_searching())) return;
  const restrictions limits = unchecked_limits(job);
  known.choose(default_plan(job, limits));
  known.found = limits.found;
  known.one_chunk = limits.found.must_run_whole;
  known.decided.reset();
  known.drift.reset();
  known.online.reset();
  known.learned = {is_frozen(), !fits};
}

plan job_records::default_plan(const bound_job& job, const restrictions& limits,
                               bool may_read_inputs) {
  const std::vector<plan> defaults = default_plans(job, limits, may_read_inputs);
  const auto possible = std::find_if(defaults.begin(), defaults.end(), [&](const plan& each) {
    return chooser_.allows(job, each, limits);
  });
  return possible != defaults.end() ? *possible : defaults.front();
}

bool job_records::still_holds(const bound_job& job, const decision& made) {
  const job_findings found = findings_.about(job);
  return !made.is_disproved_by(found) &&
         chooser_.allows(job, made.plan, {found, made.stays_one_chunk()});
}

std::optional<decision> job_records::load(const bound_job& job, const decision_key& key) {
  std::optional<decision> stored = is_frozen() ? overrides_.frozen_decision(key) : cache_.load(key);
  if (!stored || is_frozen()) return stored;
  findings_.add(job, {stored->findings.must_run_whole, stored->findings.had_wrong_plan, {}});
  adopt_scratch(job, stored->scratch, machine_.temporaries);
  return still_holds(job, *stored) ? stored : std::nullopt;
}

job_record job_records::make_record(const bound_job& job) {
  job_record made;
  made.findings_key = findings_key(job, machine_);
  const decision_key key = key_for(job, machine_, objective_key({}));
  if (const auto forced = overrides_.forced_plan(key.job)) {
    made.chosen = *forced;
    made.fixed = true;
    return made;
  }
  const auto stored = load(job, key);
  if (stored && (is_frozen() || !(stored->stale && may_search_online(job)))) {
    made.follow(*stored);
    made.fixed = is_frozen();
    if (made.fixed) made.drift.reset();
    return made;
  }
  const restrictions limits = unchecked_limits(job);
  made.chosen = default_plan(job, limits);
  made.learned.are_over = is_frozen() || job.device_function == nullptr;
  made.awaits_inputs = true;
  made.found = limits.found;
  made.one_chunk = limits.found.must_run_whole;
  start_online(job, made);
  return made;
}

bool job_records::is_disproved(const bound_job& job, const job_record& known) {
  if (known.fixed) return false;
  if (!known.checked) return findings_.about_its_kind(job).had_wrong_plan;
  const job_findings found = findings_.about(job);
  return found.shows_wrong(known.chosen) || (found.must_run_whole && !known.one_chunk);
}

job_record& job_records::of(const bound_job& job) {
  const std::uint64_t hash = job_hash(job);
  const std::size_t changes = findings_book::changes();
  auto found = records_.find(hash);
  if (found == records_.end()) {
    if (records_.size() > most_undecided_records) forget_undecided();
    found = records_.emplace(hash, make_record(job)).first;
  } else if (found->second.findings_seen != changes) {
    if (is_disproved(job, found->second)) found->second = make_record(job);
  }
  found->second.findings_seen = changes;
  return found->second;
}

job_record& job_records::of_ready(const bound_job& job) {
  job_record& known = of(job);
  if (std::exchange(known.awaits_inputs, false)) {
    known.chosen = default_plan(job, {known.found}, true);
    known.arranged_for.reset();
  }
  return known;
}

const schedule& job_records::schedule_of(const bound_job& job, job_record& known) {
  const std::pair size(job.items, travelling_bytes(job));
  if (known.arranged_for == size) return known.arranged;
  known.arranged = chooser_.arrange(job, known.chosen, {{}, known.one_chunk});
  known.arranged_for = size;
  return known.arranged;
}

bool job_records::may_search_online(const bound_job& job) {
  return online_ && job.device_function != nullptr && !findings_.about_its_kind(job).had_wrong_plan;
}

void job_records::start_online(const bound_job& job, job_record& known) {
  if (!may_search_online(job)) return;
  known.online =
      std::make_unique<online_search>(proposer_for(job, unchecked_limits(job), true), known.chosen,
                                      travelling_bytes(job), known.online.get());
  advance_online(job, known);
}

void job_records::advance_online(const bound_job& job, job_record& known) {
  online_search& search = *known.online;
  while (!search.settled() && !chooser_.allows(job, search.current(), {})) {
    search.refuse("the device, a budget or the job's declarations rule it out");
  }
  known.choose(search.current());
  if (search.settled()) known.drift.emplace(search.best_seconds(), search.bytes(), 1.25, 5e-6);
}

std::vector<decision> job_records::decisions() const {
  std::vector<decision> made;
  for (const auto& [hash, known] : records_) {
    if (known.decided &&
        (known.fixed || !known.decided->is_disproved_by(findings_.known(known.findings_key))))
      made.push_back(*known.decided);
  }
  std::sort(made.begin(), made.end(),
            [](const decision& a, const decision& b) { return a.key.all() < b.key.all(); });
  return made;
}

}  // namespace xferkit::detail
