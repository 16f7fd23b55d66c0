#include "timing.hpp"

#include <chrono>
#include <thread>
#include <utility>

#include "util/process.hpp"
#include "util/statistics.hpp"

namespace xferkit::targets {
namespace {

constexpr std::chrono::milliseconds workers_asleep_after{2};
constexpr double lead_in_seconds = 700e-6;
constexpr double burst_seconds = 500e-6;
/// What a run this long inherits is too small to matter.
constexpr double long_run_seconds = 20e-3;

std::vector<double> repeat_for(const action& run, double seconds) {
  std::vector<double> samples;
  for (double spent = 0; spent < seconds;) spent += samples.emplace_back(seconds_of(run));
  return samples;
}

}  // namespace

double seconds_of(const action& run) {
  const detail::stopwatch clock;
  run();
  return clock.seconds();
}

turn warm(action run) {
  return [run = std::move(run)] {
    const double first = repeat_for(run, lead_in_seconds).front();
    return first > long_run_seconds ? first : detail::median(repeat_for(run, burst_seconds));
  };
}

turn after_pause(action run) {
  return [run = std::move(run)] {
    std::this_thread::sleep_for(workers_asleep_after);
    return seconds_of(run);
  };
}

std::vector<double> interleave(const std::vector<turn>& contestants, std::size_t least_rounds,
                               double seconds) {
  const std::size_t count = contestants.size();
  std::vector<std::vector<double>> samples(count);
  const detail::stopwatch clock;
  for (std::size_t round = 0; round < least_rounds || clock.seconds() < seconds; ++round) {
    for (std::size_t place = 0; place < count; ++place) {
      const std::size_t next = (round + place) % count;
      samples[next].push_back(contestants[next]());
    }
  }
  std::vector<double> medians(count);
  for (std::size_t i = 0; i < count; ++i) medians[i] = detail::median(samples[i]);
  return medians;
}

}  // namespace xferkit::targets
