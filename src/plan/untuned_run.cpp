#include "plan/untuned_run.hpp"

#include <algorithm>

#include "job/chunking.hpp"
#include "plan/policies/settings.hpp"
#include "transfer/staging.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

constexpr std::size_t largest_job_in_one_first_chunk = 32 * mib;
constexpr std::size_t most_watched_runs = 6;
/// For the pipeline to drain and fill again, and for larger windows to be allocated.
constexpr double change_of_leg_seconds = 300e-6;

plan plain_whole() {
  return plan("pageable").with_bytes("chunk", 0);
}

}  // namespace

untuned_run::untuned_run(engine& machine, job_records& records, const bound_job& job,
                         job_record& known)
    : machine_(machine),
      records_(records),
      job_(job),
      known_(known),
      learned_(known.learned),
      limits_{known.found},
      shape_(records.chooser().shape_of(job, limits_)),
      device_(records.chooser().device_now()) {
  plain_ = learned_.runs == 0 && !learned_.ran_plainly && learned_.may_grow &&
           records.times_calls() && is_too_small_for_a_ring();
  if (!plain_ && known.awaits_inputs) static_cast<void>(records.of_ready(job));
  if (learned_.runs == 0) learned_.usual = known.chosen;
  if (!shape_.why_whole.empty() || shape_.least_chunk_bytes >= real_chunk(shape_, 0)) return;
  timed_ = records.times_calls() && learned_.may_grow && learned_.usual.setting("chunk");
  cramped_ = !job.source->costly_calls &&
             chunk_of(learned_.usual) > device_.budgets.device / unknown_scratch_factor;
}

// Pinning a ring and starting threads take as long as plain copies of several times the ring's
// size.
bool untuned_run::is_too_small_for_a_ring() const {
  constexpr std::size_t rings_to_pay = 3;
  const bool may_run_whole =
      !shape_.why_whole.empty() ||
      (!job_.source->costly_calls &&
       shape_.split_bytes <= device_.budgets.device / unknown_scratch_factor);
  const plan_chooser& chooser = records_.chooser();
  if (!may_run_whole || !chooser.allows(job_, known_.chosen, limits_) ||
      !chooser.allows(job_, plain_whole(), limits_)) {
    return false;
  }
  const std::size_t ring = ring_of(known_.chosen);
  const std::size_t work = staging_work(travelling_bytes(job_), staged_piece_bytes(shape_));
  return ring > machine_.pool.held(memory_kind::pinned) &&
         work < rings_to_pay * ring + host_profile().bytes_worth_a_ring;
}

std::size_t untuned_run::ring_of(const plan& name) const {
  layout laid;
  lay_out(job_, records_.chooser().arrange(job_, name, limits_), machine_.device.description,
          machine_.info.budgets.device, {}, laid);
  return laid.flow.need[memory_kind::pinned];
}

std::size_t untuned_run::chunk_of(const plan& name) const {
  return real_chunk(shape_, name.bytes("chunk").value_or(0));
}

leg untuned_run::leg_of(const plan& name) {
  leg next{name, records_.chooser().arrange(job_, name, limits_)};
  next.planned.ramp = false;  // The first chunk is to stand for the others.
  leg_chunk_ = chunk_of(name);
  is_probing_ = false;
  return next;
}

leg untuned_run::probe(std::size_t chunk_bytes) {
  leg single = leg_of(plan("pageable").with_bytes("chunk", chunk_bytes));
  single.first_chunk_only = true;
  is_probing_ = true;
  return single;
}

leg untuned_run::first_leg() {
  if (plain_) return leg_of(plain_whole());
  if (cramped_) {
    // An earlier job's large block would serve this chunk too, and leave no room beside it.
    if (machine_.pool.held(memory_kind::device) > device_.budgets.device / 2)
      machine_.release_memory(memory_kind::device);
    return probe(probes_.first());
  }
  const std::size_t safe = device_.budgets.device / unknown_scratch_factor;
  const bool is_small = !job_.source->costly_calls &&
                        shape_.split_bytes <= std::min(safe, largest_job_in_one_first_chunk);
  return leg_of(is_small ? grown_to(0) : learned_.usual);
}

// Large chunks pass through the usual ones' ring, since pinning another takes several runs' time.
plan untuned_run::grown_to(std::size_t chunk_bytes) const {
  const plan_chooser& chooser = records_.chooser();
  plan grown = in_chunks_of(learned_.usual.without("depth"), chunk_bytes);
  if (grown.policy() != "pageable") {
    const std::size_t room = ring_of(learned_.usual);
    std::size_t block = chooser.arrange(job_, grown, limits_).block_bytes;
    while (block > 1 * mib && ring_of(grown) > room)
      grown = grown.with_bytes("block", block = floor_power_of_two(block - 1));
  }
  return chooser.allows(job_, grown, limits_) ? grown : learned_.usual;
}

std::optional<leg> untuned_run::next_leg(std::size_t begin, std::size_t refusals) {
  watching_ = refusals == 0;
  if (refusals != 0) {
    const std::vector<plan> frugal = records_.default_plans(job_, limits_);
    return refusals <= frugal.size() ? std::optional(leg_of(frugal[refusals - 1])) : std::nullopt;
  }
  if (begin != 0) {
    const std::size_t single = cramped_ ? probes_.next(chunk_of(learned_.usual)) : 0;
    return single != 0 ? probe(single) : leg_of(best_plan(journey_from(begin)));
  }
  if (learned_.runs != 0) return leg_of(known_.chosen);
  if (cramped_ || !learned_.ran_plainly) return first_leg();

  // A leg has fewer chunks than later runs, whose memory would then have to be taken anew.
  const plan best = best_plan(journey_from(0));
  take_memory_for(best);
  return leg_of(best);
}

void untuned_run::take_memory_for(const plan& name) try {
  machine_.new_run(job_)->warm_up(records_.chooser().arrange(job_, name, limits_));
} catch (const error& failure) {
  if (!is_refusal(failure)) throw;
}

bool untuned_run::follow_scratch() {
  const chunk_memory before = shape_.work_space;
  shape_ = records_.chooser().shape_of(job_, limits_);
  if (shape_.work_space.fixed == before.fixed && shape_.work_space.per_byte == before.per_byte)
    return false;
  if (!cramped_ && records_.chooser().allows(job_, learned_.usual, limits_)) return false;
  plan fitted = records_.default_plan(job_, limits_);
  const auto packed = learned_.usual.setting("pack");
  if (packed && fitted.policy() != "pageable") fitted = fitted.with("pack", *packed);
  learned_.usual = std::move(fitted);
  return true;
}

// Too large a chunk loses a little overlap, and too small a one can lose much. So a link that has
// not been measured is taken to be a fast one.
journey untuned_run::journey_from(std::size_t begin) const {
  constexpr double fast_link = 50e9;
  const machine_rates rates = records_.chooser().rates(false);
  double rate = rates.measured ? rates.up : fast_link;
  if (is_mostly_staged(shape_))
    rate = std::min(rate, static_cast<double>(device_.threads) * rates.copy_one_thread);
  traffic moved;
  for (const buffer_shape& buffer : shape_.buffers) {
    if (!moves(buffer) || !buffer.split) continue;
    if (is_input(buffer)) moved.in += buffer.bytes;
    if (buffer.role != buffer_role::in) moved.out += buffer.bytes;
  }

  journey ahead;
  ahead.bytes = std::max<std::size_t>(weight_of(job_, begin, job_.items), 1);
  const double seconds_a_byte =
      static_cast<double>(ahead.bytes) / static_cast<double>(shape_.split_bytes) / rate;
  ahead.overlapped_seconds = static_cast<double>(std::max(moved.in, moved.out)) * seconds_a_byte;
  ahead.serial_seconds = static_cast<double>(moved.in + moved.out) * seconds_a_byte;
  // An interpreter keeps the host without waiting for the chunk, which travels meanwhile.
  if (job_.source->costly_calls) ahead.hidden_seconds = ahead.overlapped_seconds / 2;
  ahead.least_chunk = chunk_of(learned_.usual);
  ahead.granule = std::max<std::size_t>(shape_.least_chunk_bytes, 1);
  const auto scratch = history_to_plan_by(job_, machine_.temporaries);
  const std::size_t most =
      std::min({learned_.costs.reach(job_.source->costly_calls), shape_.most_chunk_bytes,
                scratch ? scratch->reach(device_.budgets.device) : too_large});
  ahead.most_chunk = std::min(most, chunk_that_fits(shape_, device_, 2, 0.5));
  ahead.fits_whole = ahead.bytes <= std::min(most, chunk_that_fits(shape_, device_, 1, 0.5));
  return ahead;
}

plan untuned_run::best_plan(const journey& ahead) const {
  const std::size_t chunk = timed_ ? learned_.costs.best_chunk(ahead) : 0;
  if (chunk <= ahead.least_chunk) return learned_.usual;
  return grown_to(chunk >= shape_.split_bytes ? 0 : chunk);
}

bool untuned_run::goes_on(const call_time& call, std::size_t end) {
  // A probe's time would stand in for that of the usual chunk, which then never gets its chance.
  watching_ = timed_ && !is_probing_ && !learned_.costs.add(call);
  const bool refitted = follow_scratch();
  if (end == job_.items) return true;
  const journey ahead = journey_from(end);
  if (refitted &&
      (ahead.least_chunk < leg_chunk_ || ahead.least_chunk > leg_chunk_ + leg_chunk_ / 4))
    return false;
  if (!timed_ || watching_) return true;

  double change = change_of_leg_seconds;  // A new leg also brings the whole buffers again.
  for (const buffer_shape& buffer : shape_.buffers) {
    if (moves(buffer) && !buffer.split && is_input(buffer)) {
      change += ahead.overlapped_seconds * static_cast<double>(buffer.bytes) /
                static_cast<double>(ahead.bytes);
    }
  }
  const call_costs& costs = learned_.costs;
  return costs.predict(ahead, chunk_of(best_plan(ahead))) + change >
         0.92 * costs.predict(ahead, leg_chunk_);
}

void untuned_run::conclude() {
  learned_.ran_plainly = learned_.ran_plainly || plain_;
  if (plain_) return;
  follow_scratch();
  learned_.best = best_plan(journey_from(0));
  const bool is_sure = !timed_ || learned_.costs.knows(chunk_of(learned_.best));
  learned_.are_over = ++learned_.runs >= most_watched_runs || is_sure;
  if (learned_.best != known_.chosen) {
    known_.choose(learned_.best);
    // A job that has run twice will run again, and that run is then a warm one.
    if (learned_.ran_plainly) take_memory_for(learned_.best);
  }
  if (learned_.are_over && known_.online) records_.start_online(job_, known_);
}

plan rehearse_untuned_runs(engine& machine, job_records& records, const bound_job& job,
                           const plan& usual, const std::function<bool(pacer&)>& run) {
  job_record rehearsed;
  rehearsed.chosen = usual;
  rehearsed.learned.ran_plainly = true;
  do {
    untuned_run pace(machine, records, job, rehearsed);
    if (!pace.sizes_by_the_clock() || !run(pace)) break;
    pace.conclude();
  } while (!rehearsed.learned.are_over);
  return rehearsed.chosen;
}

}  // namespace xferkit::detail
