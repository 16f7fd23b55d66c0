#include "harness/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <thread>
#include <utility>

#include "util/process.hpp"
#include "util/statistics.hpp"

namespace xferkit::harness {
namespace {

constexpr std::chrono::milliseconds workers_asleep_after{2};
constexpr double warm_up_seconds = 1e-3;
constexpr double burst_seconds = 500e-6;
constexpr double far_behind = 1.5;

double pace(const std::vector<entrant>& entrants) {
  double fastest = std::numeric_limits<double>::infinity();
  for (const entrant& each : entrants) {
    if (each.sets_pace && each.failure.empty() && !each.samples.empty()) {
      fastest = std::min(fastest, detail::median(each.samples));
    }
  }
  return fastest;
}

/// By its best sample, so that one disturbed turn does not put an entrant out.
bool is_far_behind(const entrant& each, const std::vector<entrant>& entrants) {
  return *std::min_element(each.samples.begin(), each.samples.end()) > far_behind * pace(entrants);
}

}  // namespace

double seconds_of(const action& run) {
  const detail::stopwatch clock;
  run();
  return clock.seconds();
}

std::vector<double> sample(const action& run, std::size_t least, std::size_t most, double seconds,
                           const action& prepare) {
  std::vector<double> samples;
  double spent = 0;
  do {
    if (prepare) prepare();
    spent += samples.emplace_back(seconds_of(run));
  } while (samples.size() < least || (samples.size() < most && spent + samples.back() < seconds));
  return samples;
}

double warm_up(const action& run) {
  return sample(run, 1, SIZE_MAX, warm_up_seconds).front();
}

void let_workers_sleep() {
  std::this_thread::sleep_for(workers_asleep_after);
}

turn warm(action run) {
  return [run = std::move(run)] {
    const double first = warm_up(run);
    return first > long_run_seconds ? first
                                    : detail::median(sample(run, 1, SIZE_MAX, burst_seconds));
  };
}

turn after_pause(action run) {
  return [run = std::move(run)] {
    let_workers_sleep();
    return seconds_of(run);
  };
}

void take_turns(std::vector<entrant>& entrants, std::size_t least_rounds, double seconds) {
  const detail::stopwatch clock;
  for (std::size_t round = 0; round < least_rounds || clock.seconds() < seconds; ++round) {
    const bool for_all = round == 0 || round == least_rounds / 2 || round + 1 == least_rounds;
    for (std::size_t place = 0; place < entrants.size(); ++place) {
      entrant& each = entrants[(round + place) % entrants.size()];
      if (!each.failure.empty()) continue;
      if (!for_all && !each.every_round && is_far_behind(each, entrants)) continue;
      try {
        for (const double taken : each.take_turn()) each.samples.push_back(taken);
      } catch (const std::exception& failure) {
        each.failure = failure.what();
      }
    }
  }
}

std::vector<double> interleave(const std::vector<turn>& contestants, std::size_t least_rounds,
                               double seconds) {
  std::vector<entrant> entrants;
  entrants.reserve(contestants.size());
  for (const turn& each : contestants) {
    entrants.push_back({[&each] { return std::vector<double>{each()}; }});
  }
  take_turns(entrants, least_rounds, seconds);

  std::vector<double> medians;
  for (const entrant& each : entrants) {
    if (!each.failure.empty()) throw std::runtime_error(each.failure);
    medians.push_back(detail::median(each.samples));
  }
  return medians;
}

}  // namespace xferkit::harness
