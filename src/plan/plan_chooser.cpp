#include "plan/plan_chooser.hpp"

#include "job/routing.hpp"
#include "job/shape.hpp"
#include "plan/calibrate.hpp"
#include "plan/decisions/job_key.hpp"
#include "plan/step_planner.hpp"

namespace xferkit::detail {

machine_rates plan_chooser::rates(bool may_measure) {
  if (!rates_) rates_ = calibrations_.load_rates(machine_key(machine_)).value_or(machine_rates{});
  if (!rates_->measured && may_measure) {
    rates_ = calibrate(machine_);
    if (rates_->measured) calibrations_.store_rates(machine_key(machine_), *rates_);
  }
  return *rates_;
}

job_shape plan_chooser::shape_of(const bound_job& job, const restrictions& limits) const {
  job_shape shape = describe(job, machine_);
  if (shape.why_whole.empty() && (limits.one_chunk || limits.found.must_run_whole)) {
    shape.why_whole = "tuning has not found its results right in chunks";
  }
  return shape;
}

device_info plan_chooser::device_now() const {
  device_info now = machine_.info;
  now.budgets.device = machine_.temporaries.room();
  return now;
}

schedule plan_chooser::arrange(const bound_job& job, const plan& chosen,
                               const restrictions& limits) const try {
  return policies_.of(chosen).arrange(chosen, shape_of(job, limits), device_now());
} catch (const error& failure) {
  throw in_context(failure, *job.source, chosen);
}

bool plan_chooser::allows(const bound_job& job, const plan& picked,
                          const restrictions& limits) const try {
  if (has_steps(*job.source)) return allows_steps(job, picked, *this, machine_, limits.found);
  const job_shape shape = shape_of(job, limits);
  const schedule planned = policies_.of(picked).arrange(picked, shape, device_now());
  check_schedule(job, planned, machine_);
  return !limits.found.shows_wrong(picked) && (machine_.may_register || !registers(planned)) &&
         (planned.chunk_bytes == 0 || shape.why_whole.empty()) &&
         (planned.cpu_threads == 0 || shape.why_not_hybrid.empty());
} catch (const error& failure) {
  if (failure.details().cuda_status != 0) throw;
  return false;
}

proposer plan_chooser::proposer_for(const bound_job& job, const restrictions& limits,
                                    const machine_rates& rates, bool may_pack) const {
  job_shape shape = shape_of(job, limits);
  if (may_pack) {
    machine_.order.wait_for_default_streams();
    mark_packable(job, machine_.device.description, shape);
  }
  return {policies_, std::move(shape), machine_.available(), rates, 0};
}

}  // namespace xferkit::detail
