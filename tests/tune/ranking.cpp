#include "plan/ranking.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

namespace xferkit::detail {
namespace {

/// Runs a search to its end on made-up times, and returns the order of the visits.
std::vector<std::size_t> run_race(ranking& searched,
                                  const std::function<double(std::size_t)>& time_of,
                                  const std::function<void(std::size_t)>& explore = nullptr) {
  std::vector<std::size_t> visits;
  while (const auto step = searched.next()) {
    if (step->what == ranking::step::action::time) {
      searched.record(step->index, {time_of(step->index)});
      visits.push_back(step->index);
    } else if (explore) {
      explore(step->index);
    }
  }
  return visits;
}

ranking race_of(std::initializer_list<double> needs, effort tried = {}) {
  ranking searched(tried);
  for (const double need : needs) searched.enter(std::to_string(need), need);
  return searched;
}

TEST_CASE("close rivals are interleaved, and a clear loser runs once") {
  ranking searched = race_of({1, 2, 3});
  const std::vector<double> times{1.00, 5.0, 1.01};
  const auto visits = run_race(searched, [&](std::size_t i) { return times[i]; });
  CHECK(searched[1].visits == 1);
  CHECK(searched[0].visits == effort{}.final_visits);
  CHECK(searched[2].visits == effort{}.final_visits);
  CHECK(std::adjacent_find(visits.begin(), visits.end()) == visits.end());
  CHECK(searched.winner() == 0);
}

TEST_CASE("within noise the incumbent stays, and otherwise the least need wins") {
  ranking searched = race_of({3, 1, 2, 0});
  const std::vector<double> times{1.000, 1.003, 1.002, 1.10};
  run_race(searched, [&](std::size_t i) { return times[i]; });
  CHECK(searched.leader() == 0);
  CHECK(searched.winner() == 1);
  CHECK(searched.winner(2) == 2);
  CHECK(searched.winner(3) == 1);
}

TEST_CASE("one lucky sample does not win, and one hiccup does not lose") {
  ranking searched = race_of({1, 2, 3});
  searched.hint(2, 0.9);
  run_race(searched, [&](std::size_t i) {
    const bool first = searched[i].visits == 0;
    const std::vector<double> times{first ? 0.8 : 1.2, 1.0, first ? 3.0 : 0.9};
    return times[i];
  });
  CHECK(searched.winner() == 2);
}

TEST_CASE("a winner's median is not clearly behind a rival's") {
  ranking searched = race_of({1, 2});
  searched.record(0, {0.8, 0.8, 0.8, 0.8, 1.05, 1.05, 1.05, 1.05, 1.05});
  searched.record(1, std::vector<double>(9, 1.0));
  CHECK(searched.leader() == 0);
  CHECK(searched.winner() == 1);
}

TEST_CASE("barred and withdrawn entrants never win") {
  ranking searched = race_of({1, 2, 3});
  searched.bar(0);
  searched.withdraw(1);
  run_race(searched, [](std::size_t i) { return 1.0 + static_cast<double>(i); });
  CHECK(searched[0].visits == 1);
  CHECK(searched[1].visits == 0);
  CHECK(searched.winner() == 2);
  searched.withdraw(2);
  CHECK(!searched.winner());
}

TEST_CASE("a barred entrant that is favoured is not judged by one hiccup") {
  ranking searched = race_of({1, 2});
  searched.bar(0);
  searched.favour(0);
  run_race(searched, [&](std::size_t i) { return i == 1 || searched[0].visits == 0 ? 2.0 : 1.0; });
  CHECK(searched[0].samples == std::vector{2.0, 1.0, 1.0});
  CHECK(searched.winner() == 1);
}

TEST_CASE("close families are explored coarsely before the leader is explored in full") {
  using action = ranking::step::action;
  ranking searched = race_of({1, 2, 3});
  const std::vector<double> times{1.1, 1.0, 1.3};
  std::vector<std::pair<action, std::size_t>> explored;
  while (const auto step = searched.next()) {
    if (step->what == action::time) {
      searched.record(step->index, {times[step->index]});
    } else {
      explored.emplace_back(step->what, step->index);
    }
  }
  CHECK(explored == decltype(explored){{action::explore_coarsely, 1},
                                       {action::explore_coarsely, 0},
                                       {action::explore, 1},
                                       {action::explore, 0},
                                       {action::explore, 2}});
}

TEST_CASE("exploring climbs to the best setting, and an exhaustive race visits them all") {
  for (const bool exhaustive : {false, true}) {
    effort tried;
    tried.explore_all = exhaustive;
    ranking searched(tried);
    std::vector<int> settings;
    const auto enter = [&](int setting) {
      if (setting < 0 || setting > 12 || std::count(settings.begin(), settings.end(), setting) != 0)
        return;
      settings.push_back(setting);
      searched.enter("family", setting);
    };
    enter(2);
    run_race(
        searched, [&](std::size_t i) { return 1 + 0.1 * std::abs(settings[i] - 6); },
        [&](std::size_t i) {
          enter(settings[i] - 1);
          enter(settings[i] + 1);
        });
    CHECK(settings[searched.winner().value()] == 6);
    CHECK(settings.size() == (exhaustive ? 13 : 7));
  }
}

TEST_CASE("under noise and outliers the pick is near the best, in any order") {
  std::mt19937_64 random(7);
  std::vector<double> times{1.00, 1.02, 1.04, 1.08, 1.12, 1.3, 2.0, 9.0};
  double lost = 0;
  constexpr int races = 300;
  for (int round = 0; round < races; ++round) {
    std::shuffle(times.begin(), times.end(), random);
    ranking searched = race_of({1, 2, 3, 4, 5, 6, 7, 8});
    const auto noisy = [&](std::size_t i) {
      return times[i] * (1 + std::exponential_distribution<>(50)(random)) *
             (random() % 30 == 0 ? 2 : 1);
    };
    for (std::size_t i = 0; i < times.size(); ++i) searched.hint(i, noisy(i));
    run_race(searched, noisy);
    const double picked = times[searched.winner().value()];
    REQUIRE(picked <= 1.08);
    lost += picked - 1;
  }
  CHECK(lost / races < 0.01);
}

}  // namespace
}  // namespace xferkit::detail
