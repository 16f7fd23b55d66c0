#include "harness/timing.hpp"

#include <catch2/catch_test_macros.hpp>

#include <stdexcept>

namespace {

using namespace xferkit::harness;

entrant logged_entrant(std::string& turns, char name, double seconds) {
  return {[&turns, name, seconds] {
            turns += name;
            return std::vector<double>{seconds};
          },
          false};
}

}  // namespace

TEST_CASE("benchmark variants take turns, and clear losers only first, midway and last") {
  std::string turns;
  std::vector<entrant> entrants{logged_entrant(turns, 'f', 0.1), logged_entrant(turns, 'a', 1),
                                logged_entrant(turns, 'b', 1.4), logged_entrant(turns, 'L', 1.6),
                                logged_entrant(turns, 't', 9)};
  entrants.front().sets_pace = false;
  entrants.back().every_round = true;
  take_turns(entrants, 5);
  CHECK(turns ==
        "fabLt"
        "abtf"
        "bLtfa"
        "tfab"
        "tfabL");
  CHECK(entrants[3].samples.size() == 3);
}

TEST_CASE("a benchmark variant that fails leaves the rounds, and the others go on") {
  std::string turns;
  const auto fail = [&]() -> std::vector<double> {
    turns += 'x';
    throw std::runtime_error("broken");
  };
  std::vector<entrant> entrants{{fail}, logged_entrant(turns, 'a', 1)};
  take_turns(entrants, 4);
  CHECK(turns == "xaaaa");
  CHECK(entrants[0].failure == "broken");
}

TEST_CASE("contestants take turns to go first, and each gets its own median") {
  std::string order;
  const auto contestant = [&](char name, double scale) -> turn {
    return [&order, name, scale] {
      order += name;
      return scale * static_cast<double>(order.size());
    };
  };
  const auto medians = interleave({contestant('a', 1), contestant('b', 10)}, 3, 0);
  CHECK(order == "abbaab");
  CHECK(medians == std::vector<double>{4, 30});
}

TEST_CASE("a contestant that fails leaves no median") {
  const turn broken = []() -> double { throw std::runtime_error("broken"); };
  CHECK_THROWS_AS(interleave({[] { return 1.0; }, broken}, 3, 0), std::runtime_error);
}
