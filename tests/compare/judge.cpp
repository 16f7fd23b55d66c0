#include "compare/judge.hpp"

#include <catch2/catch_test_macros.hpp>

#include <cmath>
#include <map>
#include <random>

namespace {

using namespace xferkit::compare;

/// A shared machine. Each process runs at its own speed, and some at a much lower one, while the
/// samples within one are tight but for a rare stall.
class simulated_machine {
 public:
  simulated_machine(double between_processes, double within_process)
      : between_(between_processes), within_(within_process) {}

  runs measure(double seconds, int processes) {
    runs measured(processes);
    for (std::vector<double>& samples : measured) {
      const double own = seconds * std::exp(between_ * normal()) * (uniform() < 0.025 ? 1.1 : 1);
      for (int i = 0; i < 9; ++i) {
        samples.push_back(own * std::exp(within_ * normal()) * (uniform() < 0.05 ? 1.5 : 1));
      }
    }
    return measured;
  }

  /// The share of pairs that get each verdict.
  std::map<verdict, double> rates(double slowdown, int processes = 1) {
    constexpr int pairs = 4000;
    std::map<verdict, double> shares;
    for (int i = 0; i < pairs; ++i) {
      const runs before = measure(1, processes);
      shares[judge(before, measure(slowdown, processes), default_threshold).verdict] += 1.0 / pairs;
    }
    return shares;
  }

 private:
  // The standard distributions differ between libraries.
  double uniform() { return (static_cast<double>(engine_()) + 0.5) / 4294967296.0; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(6.283185307179586 * uniform());
  }

  double between_;
  double within_;
  std::mt19937 engine_{1};
};

verdict verdict_of(const runs& before, const runs& after, double threshold = default_threshold) {
  return judge(before, after, threshold).verdict;
}

std::vector<double> steady(double seconds) {
  return {seconds, seconds, seconds, seconds, seconds};
}

}  // namespace

TEST_CASE("on a shared machine, 1 pair in 20 at most is misjudged either way") {
  simulated_machine machine(0.02, 0.01);
  auto unchanged = machine.rates(1);
  CHECK(unchanged[verdict::slower] <= 0.05);
  CHECK(unchanged[verdict::same] >= 0.9);
  CHECK(machine.rates(1.15)[verdict::slower] >= 0.95);
  CHECK(machine.rates(1 / 1.15)[verdict::faster] >= 0.95);
}

TEST_CASE("three runs a side keep those rates on a noisier machine") {
  simulated_machine machine(0.025, 0.04);
  CHECK(machine.rates(1, 3)[verdict::slower] <= 0.02);
  CHECK(machine.rates(1.15, 3)[verdict::slower] >= 0.95);
}

TEST_CASE("very noisy samples give unclear rather than a guess") {
  simulated_machine machine(0.02, 0.25);
  auto unchanged = machine.rates(1);
  CHECK(unchanged[verdict::slower] <= 0.06);
  CHECK(unchanged[verdict::unclear] >= 0.8);
  CHECK(machine.rates(3)[verdict::slower] >= 0.99);
}

TEST_CASE("tight samples do not make a small change count") {
  CHECK(verdict_of({steady(1)}, {steady(1.07)}) == verdict::same);
  CHECK(verdict_of({steady(1)}, {steady(1.08)}) == verdict::slower);
  CHECK(verdict_of({steady(1.08)}, {steady(1)}) == verdict::faster);
  CHECK(verdict_of({steady(1)}, {steady(1.03)}, 0.02) == verdict::slower);
  CHECK(verdict_of({steady(1)}, {steady(1.4)}, 0.5) == verdict::same);
}

TEST_CASE("one stalled sample or one slow run decides nothing") {
  CHECK(verdict_of({steady(1)}, {{1, 1, 50, 1, 1}}) == verdict::same);
  CHECK(verdict_of({steady(1)}, {steady(1), steady(1.3), steady(1.01)}) == verdict::same);
}

TEST_CASE("runs that disagree are unclear, however tight each is") {
  CHECK(verdict_of({steady(1)}, {steady(0.9), steady(1.15), steady(1.4)}) == verdict::unclear);
}

TEST_CASE("single samples show only a gross change") {
  CHECK(verdict_of({{1}}, {{1}}) == verdict::unclear);
  CHECK(verdict_of({{1}}, {{1.15}}) == verdict::unclear);
  CHECK(verdict_of({{1}}, {{2}}) == verdict::slower);
}
