// The controller's decisions, on the stand-in's model and a simulated clock.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <cmath>
#include <random>

#include "power/cap_policy.hpp"
#include "power_run.hpp"

namespace xferkit::test {
namespace {

constexpr double original_watts = original_milliwatts / 1000.0;

struct simulation {
  explicit simulation(const power_options& options, char seed = 'a')
      : policy(options, {card.min_milliwatts / 1000.0, original_watts}), jitter(seed) {
    card.uuid[0] = seed;
    card.noise = 0.01;
  }

  /// Reads every 8 to 13 ms, and is now and then held up for much longer.
  void run_for(double seconds) {
    for (const double end = card.seconds + seconds; card.seconds < end;) {
      const double pause = jitter() % 200 == 0 ? 0.15 : 0.008 + 0.0001 * (jitter() % 50);
      card.advance_to(card.seconds + pause);
      const double progress = std::floor(card.launches / burst) * burst;
      const double cap = policy.advance({card.seconds, card.shown_joules, progress});
      card.limit_milliwatts = std::lround(cap * 1000);
      lowest = std::min(lowest, cap);
      highest = std::max(highest, cap);
    }
  }

  [[nodiscard]] double cap() const { return card.limit_milliwatts / 1000.0; }
  [[nodiscard]] double slowdown() const { return card.load.full_rate / card.load.rate(cap()) - 1; }

  stand_in_card card;
  detail::cap_policy policy;
  std::minstd_rand jitter;
  double burst = 1;
  double lowest = original_watts;
  double highest = 0;
};

power_options unbounded(objective goal = objective::energy, cap_search how = cap_search::golden) {
  power_options options;
  options.objective = goal;
  options.search = how;
  options.max_slowdown = 10;
  return options;
}

TEST_CASE("each search comes within 2% of the optimum of each objective, under noise") {
  const power_options options =
      unbounded(GENERATE(objective::energy, objective::edp, objective::eds),
                GENERATE(cap_search::golden, cap_search::linear));
  const load_model load = GENERATE(load_model{}, load_model{300, 60, 3}, load_model{700, 90, 5});
  CAPTURE(to_string(options.objective), to_string(options.search), load.demand_watts);
  for (char seed = 'a'; seed <= 'h'; ++seed) {
    simulation run(options, seed);
    run.card.load = load;
    run.run_for(50);
    CAPTURE(seed, run.cap());
    REQUIRE(run.policy.decisions().size() == 1);
    CHECK(excess_cost(run.card, options, run.cap()) < 0.02);
    CHECK(run.lowest >= run.card.min_milliwatts / 1000.0);
    CHECK(run.highest <= original_watts);
  }
}

TEST_CASE("doing nothing would miss the optimum of each objective") {
  const objective goal = GENERATE(objective::energy, objective::edp, objective::eds);
  CHECK(excess_cost({}, unbounded(goal), original_watts) > 0.05);
}

TEST_CASE("a larger k moves eds towards energy") {
  power_options options = unbounded(objective::eds);
  options.eds_k = 10;
  simulation run(options);
  run.run_for(40);
  CHECK(excess_cost(run.card, options, run.cap()) < 0.02);
  CHECK(run.cap() < 220);
}

TEST_CASE("the held cap keeps within the largest slowdown") {
  power_options options =
      unbounded(objective::energy, GENERATE(cap_search::golden, cap_search::linear));
  options.max_slowdown = GENERATE(0.0, 0.05, 0.2);
  for (char seed = 'a'; seed <= 'd'; ++seed) {
    simulation run(options, seed);
    run.run_for(50);
    CAPTURE(to_string(options.search), options.max_slowdown, seed, run.cap());
    CHECK(run.slowdown() < options.max_slowdown + 0.005);
    CHECK(excess_cost(run.card, options, run.policy.decisions().at(0).chosen.cap_watts) < 0.02);
  }
}

TEST_CASE("a new phase gets a new search") {
  const double first_phase = GENERATE(40.0, 10.0);  // After the first search, or during it.
  simulation run(unbounded(objective::edp));
  run.run_for(first_phase);
  const std::size_t before = run.policy.decisions().size();
  run.card.load = {400, 70, 5, 900};
  run.run_for(50);
  CHECK(before == (first_phase > 30 ? 1 : 0));
  CHECK(run.policy.decisions().size() == before + 1);
  CHECK(excess_cost(run.card, unbounded(objective::edp), run.cap()) < 0.02);
}

TEST_CASE("no cap is tried before power is steady") {
  simulation run(unbounded());
  for (int second = 0; second < 15; ++second) {
    run.card.load.demand_watts = 120 * std::pow(1.1, second);
    run.run_for(1);
  }
  CHECK(run.lowest == original_watts);
  run.run_for(6);
  CHECK(run.lowest < original_watts);
}

TEST_CASE("an idle program gets the original limit back") {
  simulation run(unbounded());
  run.run_for(30);
  REQUIRE(run.cap() < original_watts);
  run.card.load.full_rate = 0;
  run.run_for(10);
  CHECK(run.cap() == original_watts);
}

TEST_CASE("windows grow for progress that comes in rare bursts") {
  simulation run(unbounded(objective::edp));
  run.burst = 2500;
  run.run_for(150);
  CHECK(run.policy.decisions().size() == 1);
  CHECK(excess_cost(run.card, unbounded(objective::edp), run.cap()) < 0.02);
}

TEST_CASE("a program that no cap helps keeps the original limit") {
  simulation run(unbounded());
  run.card.load = GENERATE(load_model{500, 100, 1}, load_model{90, 60, 3});
  run.run_for(40);
  CHECK(run.policy.decisions().size() == 1);
  CHECK(run.cap() == original_watts);
}

}  // namespace
}  // namespace xferkit::test
