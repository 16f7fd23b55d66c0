#include "tune/step_trials.hpp"

#include <algorithm>

#include "tune/verify/elements.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

struct shortened_job {
  shortened_job(const bound_job& copied, std::size_t steps, bool to_the_last)
      : data(*copied.source), job(copied) {
    if (to_the_last) job.steps_left_out = data.steps - steps;
    data.steps = steps;
    data.progress = nullptr;
    job.source = &data;
    for (std::size_t i = 0; i < job.buffers.size(); ++i) job.buffers[i].declared = &data.buffers[i];
  }

  job_data data;
  bound_job job;
};

}  // namespace

std::shared_ptr<const bound_job> first_steps(const working_copy& data, std::size_t steps) {
  const auto made = std::make_shared<shortened_job>(data.job(), steps, false);
  return {made, &made->job};
}

std::shared_ptr<const bound_job> first_and_last_steps(const working_copy& data, std::size_t most) {
  const std::size_t steps = std::min(most, data.job().source->steps);
  const auto made = std::make_shared<shortened_job>(data.job(), steps, true);
  return {made, &made->job};
}

std::optional<step_plan> step_trials::laid_out(const bound_job& job, const plan& chosen,
                                               step_conditions conditions) try {
  // A copy may have taken some of the room.
  if (&job != &job_) conditions.device_room = room_for_steps(machine_);
  return lay_out_steps(job, chosen, chooser_, machine_, conditions);
} catch (const error& failure) {
  if (failure.code() != errc::out_of_memory && failure.code() != errc::unsupported) throw;
  refusal_ = failure;
  return std::nullopt;
}

step_plan step_trials::required(const bound_job& job, const plan& chosen,
                                const step_conditions& conditions) {
  std::optional<step_plan> planned = laid_out(job, chosen, conditions);
  if (!planned) throw error(*refusal_);
  return std::move(*planned);
}

std::unique_ptr<working_copy> step_trials::copy_first(
    std::size_t items, const step_plan& whole_job,
    const std::function<bool(const bound_job&)>& suits) {
  const std::size_t granule = whole_job.laid.grid.granule;
  for (items = round_up(items, granule);; items = round_down(items / 2, granule)) {
    if (!whole_job.limits.why_whole.empty() || items > job_.items) items = job_.items;
    bound_job first = job_;
    first.items = items;
    try {
      // The first answer spares making a copy that is far too large.
      auto made = suits(first) ? std::make_unique<working_copy>(job_, items, machine_) : nullptr;
      if (made && suits(first)) return made;
    } catch (const error& failure) {
      if (failure.code() != errc::out_of_memory) throw;
      refusal_ = failure;
    }
    if (whole_job.limits.why_whole.empty() && items >= 2 * granule) continue;
    throw error(refusal_->code(), refusal_->cause() + "; tune needs a copy of what the job writes",
                refusal_->details());
  }
}

double step_trials::run(working_copy& data, const std::shared_ptr<const bound_job>& job,
                        const step_plan& planned, const std::function<void(step_run&)>& body) {
  data.restore(second_poison);
  const stopwatch clock;
  step_run attempt(machine_, job, planned.laid, planned.name);
  body(attempt);
  const double seconds = clock.seconds();
  if (job_.source->reset) job_.source->reset();
  return seconds;
}

}  // namespace xferkit::detail
