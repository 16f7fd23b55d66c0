#include "../../bench/workloads/rounds.hpp"

#include <catch2/catch_test_macros.hpp>

#include <stdexcept>

namespace {

using xferkit::bench::entrant;

entrant logged_entrant(std::string& turns, char name, double seconds) {
  return {[&turns, name, seconds] {
    turns += name;
    return std::vector<double>{seconds};
  }};
}

}  // namespace

TEST_CASE("benchmark variants take turns, and clear losers only first, midway and last") {
  std::string turns;
  std::vector<entrant> entrants{logged_entrant(turns, 'f', 0.1), logged_entrant(turns, 'a', 1),
                                logged_entrant(turns, 'b', 1.4), logged_entrant(turns, 'L', 1.6),
                                logged_entrant(turns, 't', 9)};
  entrants.front().sets_pace = false;
  entrants.back().every_round = true;
  interleave(entrants, 5);
  CHECK(turns ==
        "fabLt"
        "fabt"
        "fabLt"
        "fabt"
        "fabLt");
  CHECK(entrants[3].samples.size() == 3);
}

TEST_CASE("a benchmark variant that fails leaves the rounds, and the others go on") {
  std::string turns;
  const auto fail = [&]() -> std::vector<double> {
    turns += 'x';
    throw std::runtime_error("broken");
  };
  std::vector<entrant> entrants{{fail}, logged_entrant(turns, 'a', 1)};
  interleave(entrants, 4);
  CHECK(turns == "xaaaa");
  CHECK(entrants[0].failure == "broken");
}
