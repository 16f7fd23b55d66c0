#include "tune/sampler.hpp"

#include <algorithm>

namespace xferkit::detail {
namespace {

// Short runs are repeated, after one that is thrown away: it pays for the change of plan.
constexpr double short_run_seconds = 500e-6;
constexpr double visit_seconds = 500e-6;
constexpr std::size_t most_samples_a_visit = 8;

}  // namespace

std::string failure_of(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const error& failure) {
    if (failure.details().sticky || failure.code() == errc::peer_failure) throw;
    const std::string& buffer = failure.details().buffer;
    return (buffer.empty() ? "" : "buffer " + buffer + ": ") + failure.cause();
  } catch (const std::exception& failure) {
    return std::string("the function threw: ") + failure.what();
  }
}

template <class Execute>
timed_run sampler::time_run(working_copy& data, const Execute& execute) {
  const std::function<void()>& reset = data.job().source->reset;
  const auto current = machine_.new_run(data.job());
  if (may_spill_) current->allow_spilling();
  const stopwatch clock;
  try {
    execute(*current);
  } catch (...) {
    if (reset && current->outcome().started) reset();
    throw;
  }
  const double seconds = clock.seconds();
  has_spilled_ = current->has_spilled();
  if (reset) reset();
  return {seconds, current->outcome().registration_failure};
}

timed_run sampler::run_once(working_copy& data, const arranged_plan& way, run_observer* watcher) {
  const bool is_sample = watcher == nullptr;
  return time_run(data, [&](job_run& current) {
    if (is_sample && call_overhead_ && data.job().items == data.original().items) call_overhead_();
    current.execute(way.schedule, way.plan, watcher);
  });
}

void sampler::run_paced(working_copy& data, pacer& pace) {
  data.restore();
  time_run(data, [&](job_run& current) { current.execute(pace); });
}

timed_run sampler::run_watched(working_copy& data, const arranged_plan& way,
                               std::optional<std::byte> poison, run_observer& watcher) {
  data.restore(poison);
  machine_.new_run(data.job())->warm_up(way.schedule);
  return run_once(data, way, &watcher);
}

void sampler::take_step() {
  if (!options_.between_runs) return;
  const stopwatch clock;
  try {
    options_.between_runs();
  } catch (...) {
    throw fatal_failure{std::current_exception()};
  }
  step_seconds_ = clock.seconds();
}

double sampler::sample(working_copy& data, const arranged_plan& way) {
  double seconds = 0;
  std::string failure = failure_of([&] {
    data.restore();
    machine_.new_run(data.job())->warm_up(way.schedule);
    if (options_.cold_cache) data.chill();
    data.untouch_outputs();
  });
  take_step();
  failure = peers_.first_said(failure);
  if (failure.empty())
    failure =
        peers_.first_said(failure_of([&] { seconds = run_once(data, way, nullptr).seconds; }));
  if (!failure.empty()) throw error(errc::device_failure, failure);
  return peers_.largest(seconds);
}

std::vector<double> sampler::take_samples(working_copy& data, const arranged_plan& way) {
  const double first = sample(data, way);
  const double turn = first + peers_.largest(step_seconds_);
  if (turn > short_run_seconds || out_of_time()) return {first};
  const auto fitting = static_cast<std::size_t>(visit_seconds / std::max(turn, 1e-9));
  std::vector<double> samples;
  do {
    samples.push_back(sample(data, way));
  } while (samples.size() < std::min(fitting, most_samples_a_visit) && !out_of_time());
  return samples;
}

// Asking can take longer than a short run, and the card changes its clocks only so often.
bool sampler::is_throttled() {
  constexpr double check_interval_seconds = 10e-3;
  bool throttled = false;
  if (throttled_ && elapsed() >= next_throttle_check_) {
    throttled = throttled_();
    next_throttle_check_ = throttled ? 0 : elapsed() + check_interval_seconds;
  }
  return peers_.any(throttled);
}

std::vector<double> sampler::visit(working_copy& data, const arranged_plan& way) {
  constexpr int most_retries = 4;
  for (int retries = 0;; ++retries) {
    std::vector<double> samples = take_samples(data, way);
    if (kept_throttled_ || !is_throttled()) return samples;
    kept_throttled_ = retries == most_retries || out_of_time();
    if (kept_throttled_) return samples;
    samples_set_aside_ += samples.size();
  }
}

bool sampler::out_of_time() {
  return peers_.any(options_.budget_seconds && elapsed() >= *options_.budget_seconds);
}

}  // namespace xferkit::detail
