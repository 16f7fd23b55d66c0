#include "preload/way_chooser.hpp"

#include <algorithm>

namespace xferkit::preload {
namespace {

// What the driver reaches on a fast host. It only decides how soon the driver is measured.
constexpr double guessed_driver_cost = 1 / 12e9;
// Staging also takes cores from the program, so a tie goes to the driver.
constexpr double staging_handicap = 1.1;
constexpr std::size_t copies_between_trials = 16;
constexpr double share_for_trials = 0.02;

}  // namespace

double way_chooser::handicapped_cost(way which) {
  if (which != way::driver) return of(which).cost * staging_handicap;
  return of(which).cost != 0 ? of(which).cost : guessed_driver_cost;
}

bool way_chooser::is_due(way which, way favourite) {
  const history& other = of(which);
  // A staged way's first time may have been bad luck.
  if (which != way::driver && other.trials == 1 && favourite == way::driver) {
    return other.copies_since >= copies_between_trials / 4;
  }
  if (other.copies_since < copies_between_trials) return false;
  if (other.cost == 0) return true;
  const double loss = handicapped_cost(which) / handicapped_cost(favourite) - 1;
  return static_cast<double>(other.copies_since) * share_for_trials >= loss;
}

// The OpenMP team is tried only once other threads are in the way, as its own are when they spin
// after a region. Starting a team that the program never had would hang a forked child's regions.
way_chooser::choice way_chooser::choose(bool has_openmp_team) {
  if (of(way::own_threads).cost == 0) return {way::own_threads, true};
  const bool may_borrow = has_openmp_team && crowded_;
  if (may_borrow && of(way::openmp_team).cost == 0) return {way::openmp_team, false};

  way favourite = way::own_threads;
  if (may_borrow && handicapped_cost(way::openmp_team) < handicapped_cost(favourite)) {
    favourite = way::openmp_team;
  }
  if (handicapped_cost(way::driver) < handicapped_cost(favourite)) favourite = way::driver;
  if (of(favourite).cost == 0) return {favourite, false};

  for (const way other : {way::own_threads, way::openmp_team, way::driver}) {
    if (other == favourite || (other == way::openmp_team && !may_borrow)) continue;
    if (!is_due(other, favourite)) continue;
    return {other, false};
  }
  return {favourite, true};
}

void way_chooser::record(way taken, double seconds_per_byte, bool interrupted) {
  history& mine = of(taken);
  if (mine.cost == 0 || (mine.copies_since != 0 && seconds_per_byte < mine.cost)) {
    mine.cost = seconds_per_byte;
  } else {
    // One stall must not end a way that has been good for long.
    mine.cost = 0.75 * mine.cost + 0.25 * std::min(seconds_per_byte, 4 * mine.cost);
  }
  ++mine.trials;
  for (history& each : ways_) ++each.copies_since;
  mine.copies_since = 0;
  const double by_driver = of(way::driver).cost;
  crowded_ = crowded_ || (taken == way::own_threads && interrupted) ||
             (by_driver != 0 && 2 * of(way::own_threads).cost > by_driver);
}

}  // namespace xferkit::preload
