#include "rounds.hpp"

#include <algorithm>
#include <exception>
#include <limits>

#include "util/statistics.hpp"

namespace xferkit::bench {
namespace {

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

}  // namespace

void interleave(std::vector<entrant>& entrants, std::size_t rounds) {
  for (std::size_t round = 0; round < rounds; ++round) {
    const bool for_all = round == 0 || round == rounds / 2 || round + 1 == rounds;
    const double limit = far_behind * pace(entrants);
    for (entrant& each : entrants) {
      if (!each.failure.empty()) continue;
      // By its best sample, so that one disturbed turn does not put an entrant out.
      if (!for_all && !each.every_round &&
          *std::min_element(each.samples.begin(), each.samples.end()) > limit) {
        continue;
      }
      try {
        for (const double seconds : each.take_turn()) each.samples.push_back(seconds);
      } catch (const std::exception& failure) {
        each.failure = failure.what();
      }
    }
  }
}

}  // namespace xferkit::bench
