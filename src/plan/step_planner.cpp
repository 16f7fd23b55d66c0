#include "plan/step_planner.hpp"

#include <algorithm>
#include <utility>

#include "job/routing.hpp"
#include "job/shape.hpp"
#include "steps/step_run.hpp"
#include "transfer/staging.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

step_limits read_step_limits(const bound_job& job, const plan& chosen,
                             const step_conditions& conditions) {
  step_limits limits;
  limits.device_room = conditions.device_room;
  limits.must_travel = conditions.must_travel;
  limits.is_users_plan = conditions.is_users_plan;
  limits.costs = conditions.costs.value_or(step_costs{});
  limits.fuse = chosen.number("fuse");
  limits.chunk_bytes = chosen.bytes("chunk");
  limits.slots = chosen.number("depth");
  if (limits.fuse == 0U) throw error(errc::invalid_argument, "fuse must be at least 1");
  if (limits.slots == 0U || limits.slots > most_step_slots)
    throw error(errc::invalid_argument, "depth must be from 1 to 64");

  // No buffer is touched in place, so managed memory does not keep the job in one piece.
  capabilities any_device;
  any_device.concurrent_managed = true;
  limits.why_whole = why_unsplittable(job, any_device);
  if (limits.chunk_bytes.value_or(0) != 0) {
    if (!limits.why_whole.empty()) throw error(errc::unsupported, limits.why_whole);
    return limits;
  }
  if (limits.why_whole.empty()) limits.why_whole = why_chunks_round(job);
  if (limits.why_whole.empty() && conditions.must_run_whole)
    limits.why_whole = "tuning has not found its results right in chunks";
  return limits;
}

schedule arrange_other_settings(const bound_job& job, const plan& chosen,
                                const plan_chooser& chooser) try {
  return chooser.arrange(job, chosen.without("fuse").without("chunk").without("depth"));
} catch (const error& failure) {
  if (failure.code() != errc::invalid_argument) throw;
  throw error(failure.code(), failure.cause() + "; with steps, every policy also takes fuse",
              failure.details());
}

/// The rings are those of a copy of the whole buffers, since a chunk here is many blocks long.
plan staging_plan(const plan& chosen) {
  plan staging("pinned");
  for (const char* key : {"block", "cache", "gather", "threads"}) {
    if (const auto value = chosen.setting(key)) staging = staging.with(key, *value);
  }
  return staging;
}

plan as_laid_out(const bound_job& job, const plan& chosen, const step_layout& laid) {
  const step_division& division = laid.division;
  if (division.stays && division.chunk >= laid.grid.rows) return chosen.with_bytes("chunk", 0);
  return chosen.with_number("fuse", division.fuse)
      .with_bytes("chunk", division.chunk * row_weight(job, laid))
      .with_number("depth", division.slots);
}

}  // namespace

std::size_t stepped_bytes(const bound_job& job) {
  return saturating_multiply(travelling_bytes(job), job.source->steps);
}

step_plan lay_out_steps(const bound_job& job, const plan& chosen, const plan_chooser& chooser,
                        const engine& machine, const step_conditions& conditions) try {
  step_limits limits = read_step_limits(job, chosen, conditions);
  const schedule asked = arrange_other_settings(job, chosen, chooser);
  if (!asked.contender.empty() || job.device_function == nullptr) {
    throw error(errc::unsupported, "only the device's function can take steps");
  }
  check_form(job, asked);
  const schedule staging = chooser.arrange(job, staging_plan(chosen));
  check_form(job, staging);
  limits.threads = staging.threads;
  limits.scratch = scratch_of(job, machine.temporaries);

  const device_description& device = machine.device.description;
  step_layout laid;
  laid.steps_before = conditions.steps_done;
  laid.steps = job.source->steps - conditions.steps_done;
  laid.guard = conditions.guard;
  lay_rows(job, limits.device_room, limits.scratch.an_item, conditions.all_ghosts, laid);
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const bound_buffer& buffer = job.buffers[i];
    if (buffer.is_temporary()) continue;
    const route& wanted = asked.routes[i];
    const bool by_driver =
        buffer.memory == memory_kind::managed
            ? !device.capabilities.concurrent_managed
            : wanted.host == host_access::direct && wanted.view == kernel_view::copied;
    route way = by_driver ? route{} : staging.routes[i];
    way.by_engine = wanted.by_engine && way.host == host_access::direct;
    laid.buffers[i].travels = settle_route(job, buffer, way, device, conditions.queued);
  }
  choose_division(job, limits, laid);
  lay_flow(job, staging, laid);
  plan name = as_laid_out(job, chosen, laid);
  return {std::move(name), std::move(limits), std::move(laid)};
} catch (const error& failure) {
  error_details details = failure.details();
  details.plan.clear();
  throw in_context(error(failure.code(), failure.cause(), details), *job.source, chosen);
}

plan untuned_step_policy(const engine& machine) {
  return plan(machine.info.budgets.pinned < least_staging_budget ? "pageable" : "pipelined");
}

bool allows_steps(const bound_job& job, const plan& picked, const plan_chooser& chooser,
                  const engine& machine, const job_findings& found) {
  if (job.items == 0 || job.source->steps == 0) return true;
  step_conditions conditions;
  conditions.device_room = room_for_steps(machine);
  const step_layout laid = lay_out_steps(job, picked, chooser, machine, conditions).laid;
  return !found.must_run_whole || laid.division.chunk >= laid.grid.rows;
}

step_conditions step_planner::untuned_conditions(const bound_job& job, const job_record& known) {
  step_conditions conditions;
  conditions.costs = known.costs_of_steps;
  conditions.device_room = room_for_steps(machine_);
  // Looking findings up takes as long as a small job does, and a plain record knows the answer.
  conditions.must_run_whole = known.checked || known.online
                                  ? records_.unchecked_limits(job).found.must_run_whole
                                  : known.one_chunk;
  conditions.all_ghosts = conditions.must_run_whole;
  return conditions;
}

plan step_planner::plan_for(const bound_job& job) {
  const job_record& known = records_.of(job);
  if (known.fixed || known.checked) return known.chosen;
  if (job.items == 0 || job.source->steps == 0) return untuned_step_policy(machine_);
  return lay_out_steps(job, untuned_step_policy(machine_), records_.chooser(), machine_,
                       untuned_conditions(job, known))
      .name;
}

std::optional<error> step_planner::try_run(const std::shared_ptr<const bound_job>& job,
                                           const plan& chosen, step_conditions& conditions,
                                           std::optional<queue> stream, job_record* learner) {
  std::shared_ptr<step_run> run;
  try {
    conditions.queued = stream.has_value();
    step_plan planned = lay_out_steps(*job, chosen, records_.chooser(), machine_, conditions);
    const step_conditions offered = conditions;
    conditions.device_room = planned.laid.flow.need[memory_kind::device];
    run = std::make_shared<step_run>(machine_, job, std::move(planned.laid), planned.name);
    run->mark_as_real();
    if (!stream && learner != nullptr && !learner->costs_of_steps)
      learner->costs_of_steps = run->open_with_timed_calls(planned.limits);
    // If no plan has room for that much scratch memory, this says so before anything is written.
    if (run->has_spilled())
      static_cast<void>(lay_out_steps(*job, chosen, records_.chooser(), machine_, offered));
    stream ? run->enqueue(*stream) : run->execute();
    conditions.steps_done = run->steps_after();
    return std::nullopt;
  } catch (const error& failure) {
    if (failure.code() != errc::out_of_memory || (run && run->has_started())) throw;
    return failure;
  }
}

void step_planner::hold_against_decision(const bound_job& job, job_record& known, double seconds) {
  if (!known.decided || !known.drift || !known.drift->has_drifted(seconds, stepped_bytes(job)))
    return;
  known.drift.reset();
  known.decided->stale = true;
  records_.cache().mark_stale(*known.decided);
}

void step_planner::run(const std::shared_ptr<const bound_job>& job, const plan* named,
                       std::optional<queue> stream) {
  if (job->source->steps == 0) return;
  if (stream && !can_queue(*job, {}, machine_.info.capabilities))
    machine_.order.wait_for(*std::exchange(stream, std::nullopt));
  if (job->items == 0) return deliver_identities(*job);

  job_record* const known = named == nullptr ? &records_.of(*job) : nullptr;
  if (known == nullptr || known->fixed || known->checked) {
    step_conditions conditions;
    conditions.device_room = room_for_steps(machine_);
    conditions.is_users_plan = known == nullptr || known->fixed;
    conditions.all_ghosts =
        known != nullptr && known->decided && known->decided->findings.must_run_whole;
    const std::size_t allocations = machine_.moves.allocations();
    const stopwatch clock;
    const auto refusal =
        try_run(job, known != nullptr ? known->chosen : *named, conditions, stream, nullptr);
    const bool was_warm = !refusal && !stream && machine_.moves.allocations() == allocations;
    if (was_warm && known != nullptr) hold_against_decision(*job, *known, clock.seconds());
    if (!refusal) return;
    if (conditions.is_users_plan) throw error(*refusal);
  }
  for (std::size_t done = 0; done < job->source->steps;) {
    if (done != 0) machine_.release_memory(memory_kind::device);
    done = run_untuned(job, *known, stream, done);
  }
}

std::size_t step_planner::run_untuned(const std::shared_ptr<const bound_job>& job,
                                      job_record& known, std::optional<queue> stream,
                                      std::size_t steps_done) {
  step_conditions conditions = untuned_conditions(*job, known);
  conditions.steps_done = steps_done;
  const auto refusal = try_run(job, untuned_step_policy(machine_), conditions, stream, &known);
  if (!refusal) return conditions.steps_done;

  // The card may have less room than the budget, or pinned memory may have run out.
  constexpr int most_halvings = 4;
  const std::size_t first_need = conditions.device_room;
  for (const plan& frugal : {untuned_step_policy(machine_), plan("pageable")}) {
    const bool stages = frugal.policy() != "pageable";
    if (!stages && stream) machine_.order.wait_for(*std::exchange(stream, std::nullopt));
    for (int halvings = stages ? 1 : 0; halvings <= most_halvings; ++halvings) {
      machine_.release_memory(memory_kind::device);
      conditions.device_room = first_need >> halvings;
      if (!try_run(job, frugal, conditions, stream, &known)) return conditions.steps_done;
    }
  }
  throw error(*refusal);
}

}  // namespace xferkit::detail
