#include "plan/planner.hpp"

#include <algorithm>

#include "plan/untuned_run.hpp"
#include "transfer/staging.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

void start(job_run& current, const schedule& planned, const plan& name,
           std::optional<queue> stream) {
  stream ? current.enqueue(planned, name, *stream) : current.execute(planned, name);
}

/// Returns the refusal if the run could not start for want of memory or support.
std::optional<error> try_start(job_run& current, const schedule& planned, const plan& name,
                               std::optional<queue> stream = {}) {
  try {
    start(current, planned, name, stream);
    return std::nullopt;
  } catch (const error& failure) {
    if (current.outcome().started || !is_refusal(failure)) throw;
    return failure;
  }
}

/// Whether a job's chunks can grow this large with much room to spare. Its scratch memory may grow
/// with them, and is asked for only when it is too late to turn back.
bool can_enlarge(const schedule& planned, std::size_t chunk_bytes, const engine& machine) {
  const std::size_t growth = planned.chunk_bytes == 0 ? 1 : chunk_bytes / planned.chunk_bytes + 1;
  const std::size_t scratch = saturating_multiply(machine.temporaries.most_taken(), growth);
  return std::max(scratch, 16 * chunk_bytes) <= machine.available().budgets.device / 2;
}

// One thread beats CUDA's own staging only where a long job gives it much to overlap.
schedule without_helpers(schedule planned, std::size_t bytes, const engine& machine) {
  planned.threads = 1;
  planned.cache = usual_staging_cache(bytes, 1);
  if (bytes > 32 * mib || !can_enlarge(planned, bytes, machine)) return planned;
  planned.chunk_bytes = 0;
  for (route& way : planned.routes) {
    if (way.host == host_access::staged) way = {};
  }
  return planned;
}

// Small chunks serve to fill an empty pipeline quickly. Behind other calls it is full already, and
// they would only cost the caller more device calls. The calls' rings together also outgrow the
// cores' caches, so nothing need be pushed out of those.
plan in_large_chunks(plan name, const schedule& planned, const engine& machine) {
  constexpr std::size_t large_chunk = 4 * mib;
  if (planned.ramp) name = name.with_number("ramp", 0);
  if (planned.cache == staging_cache::demote) name = name.with("cache", "keep");
  if (planned.chunk_bytes == 0 || planned.chunk_bytes >= large_chunk ||
      !can_enlarge(planned, large_chunk, machine)) {
    return name;
  }
  return name.with_bytes("chunk", large_chunk)
      .with_number("depth", std::min(planned.depth, least_staging_depth))
      .without("block");
}

std::string why_chunks_are_large(const bound_job& job) {
  std::string remark;
  const std::size_t least = job.source->least_items;
  if (least > 1) remark = "; chunk_items asks for at least " + std::to_string(least) + " items";
  for (const declaration& buffer : job.source->buffers) {
    const std::size_t halo = saturating_add(buffer.halo.before, buffer.halo.after);
    if (halo == 0) continue;
    return remark + "; the halo of buffer " + buffer_label(*job.source, buffer) + " adds " +
           std::to_string(halo) + " items to every chunk";
  }
  return remark;
}

}  // namespace

void planner::run(job_run& current, const plan* named, std::optional<queue> stream) try {
  const bound_job& job = current.job();
  current.allow_spilling();
  if (named != nullptr)
    return start(current, records_.chooser().arrange(job, *named), *named, stream);
  run_unnamed(current, stream);
  if (current.has_spilled()) records_.make_room_for_function(job, records_.of(job));
} catch (const error& failure) {
  if (failure.code() != errc::out_of_memory || failure.details().sticky) throw;
  const bound_job& job = current.job();
  if (named == nullptr && current.outcome().started)
    records_.make_room_for_function(job, records_.of(job));
  const std::string why =
      records_.chooser().shape_of(job, records_.unchecked_limits(job)).why_whole;
  const bool was_cut = named != nullptr && named->bytes("chunk").value_or(0) != 0;
  std::string remark;
  if (!why.empty() && !was_cut) remark = "; the job cannot be cut into chunks: " + why;
  if (why.empty() && !current.outcome().started) remark = why_chunks_are_large(job);
  throw error(failure.code(), failure.cause() + remark, failure.details());
}

void planner::run_unnamed(job_run& current, std::optional<queue> stream) {
  const bound_job& job = current.job();
  // A run that learns looks at the inputs itself, if it needs to.
  job_record& known = records_.of(job);
  // Whoever fixes the size of the chunks has chosen the cut, whatever it does to the results.
  const job_data& source = *job.source;
  if (job.items > source.most_items && source.least_items != source.most_items && !known.fixed &&
      known.one_chunk && records_.unchecked_limits(job).found.must_run_whole) {
    throw job_error(errc::wrong_result, source,
                    "tuning has not found its results right in chunks, and chunk_items forbids a "
                    "single one; mend its declarations or its tolerance, and tune it again");
  }
  if (!known.fixed && !known.one_chunk) current.spill_from_the_start();
  if (!stream && known.learned.are_over && known.awaits_inputs)
    static_cast<void>(records_.of_ready(job));
  if (known.stand_in_runs != 0) {
    --known.stand_in_runs;
    const schedule planned =
        records_.chooser().arrange(job, known.stand_in, records_.unchecked_limits(job));
    if (!try_start(current, planned, known.stand_in, stream)) return;
  }
  if (stream) return queue_recorded(current, known, *stream);
  if (known.learned.are_over || !run_learning(current, known)) run_recorded(current, known);
}

bool planner::run_learning(job_run& current, job_record& known) {
  untuned_run pace(machine_, records_, current.job(), known);
  known.learned.are_over = !pace.has_anything_to_learn();
  if (known.learned.are_over) return false;
  try {
    current.execute(pace);
  } catch (const error& failure) {
    if (current.outcome().started || !is_refusal(failure)) throw;
    run_stand_in(current, known, failure, std::nullopt);
    return true;
  }
  pace.conclude();
  return true;
}

void planner::run_recorded(job_run& current, job_record& known) {
  const bound_job& job = current.job();
  const schedule& planned = records_.schedule_of(job, known);
  const std::size_t bytes = known.arranged_for->second;
  const bool adapts =
      planned.threads > 1 && planned.cpu_threads == 0 && !known.fixed && !known.is_searching();
  const bool alone = adapts && !known.helpers.wants_helpers();
  const std::size_t interruptions = machine_.workers.interruptions();
  const stopwatch clock;
  std::optional<error> refusal;
  try {
    refusal = alone ? try_start(current, without_helpers(planned, bytes, machine_), known.chosen)
                    : try_start(current, planned, known.chosen);
  } catch (...) {
    // A failure under the plan that the job had anyway says nothing about plans.
    if (known.is_searching() && !known.online->is_on_first_plan()) {
      known.online->record_failure();
      records_.advance_online(job, known);
    }
    throw;
  }
  if (refusal) return run_stand_in(current, known, *refusal, std::nullopt);
  const double seconds = clock.seconds();
  known.next_stand_in_runs = 1;
  if (alone) return known.helpers.record_alone(seconds, bytes);
  const bool allocated = current.outcome().allocated;
  if (adapts && !allocated) {
    known.helpers.record_helped(seconds, bytes, machine_.workers.interruptions() != interruptions);
  }
  learn_from(job, known, seconds, allocated);
}

void planner::learn_from(const bound_job& job, job_record& known, double seconds, bool allocated) {
  const std::size_t bytes = known.arranged_for->second;
  if (known.is_searching()) {
    known.online->record(seconds, bytes, allocated);
    return records_.advance_online(job, known);
  }
  if (allocated || !known.drift || !known.drift->has_drifted(seconds, bytes)) return;
  known.drift.reset();
  if (known.decided) {
    known.decided->stale = true;
    records_.cache().mark_stale(*known.decided);
  }
  records_.start_online(job, known);
}

// A queued run cannot be timed, so it teaches the record nothing.
void planner::queue_recorded(job_run& current, job_record& known, queue stream) {
  const bound_job& job = current.job();
  plan name = known.chosen;
  schedule planned = records_.schedule_of(job, known);
  const bool needs_the_caller = planned.cpu_threads != 0 || !planned.contender.empty();
  if (!known.fixed && (needs_the_caller || known.is_searching())) {
    const restrictions limits = records_.unchecked_limits(job);
    name = records_.default_plans(job, limits).front();
    planned = records_.chooser().arrange(job, name, limits);
  }
  if (!known.fixed && machine_.moves.is_busy_beside(stream)) {
    plan coarse = in_large_chunks(name, planned, machine_);
    if (coarse != name && records_.chooser().allows(job, coarse, {{}, known.one_chunk})) {
      name = std::move(coarse);
      planned = records_.chooser().arrange(job, name, {{}, known.one_chunk});
    }
  }
  if (const auto refusal = try_start(current, planned, name, stream))
    run_stand_in(current, known, *refusal, stream);
}

void planner::run_stand_in(job_run& current, job_record& known, const error& refusal,
                           std::optional<queue> stream) {
  constexpr std::size_t most_stand_in_runs = 64;
  const bound_job& job = current.job();
  if (known.fixed) throw refusal;
  const bool searching = known.is_searching();
  if (searching && !stream) {
    known.online->refuse(refusal.cause());
    records_.advance_online(job, known);
  }
  const restrictions limits = records_.unchecked_limits(job);
  for (const plan& frugal : records_.default_plans(job, limits)) {
    if (!records_.chooser().allows(job, frugal, limits) ||
        try_start(current, records_.chooser().arrange(job, frugal, limits), frugal, stream))
      continue;
    if (searching) return;
    // Memory may come back, so the chosen plan is tried again, though ever more rarely.
    known.stand_in = frugal;
    known.stand_in_runs = known.next_stand_in_runs;
    known.next_stand_in_runs = std::min(4 * known.next_stand_in_runs, most_stand_in_runs);
    return;
  }
  throw refusal;
}

}  // namespace xferkit::detail
