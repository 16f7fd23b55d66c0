#include <xferkit/job.hpp>

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>

#include <cmath>
#include <filesystem>

#include "context/context_state.hpp"
#include "job/bind.hpp"
#include "support/data.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/process.hpp"
#include "tune/search/energy_meter.hpp"
#include "tune/search/energy_ranking.hpp"

namespace xferkit::detail {
namespace {

double stepped(double seconds, double watts, double step_seconds) {
  return 1000 + watts * std::floor(seconds / step_seconds) * step_seconds;
}

TEST_CASE("a window between a counter's steps gives the power, wherever it starts") {
  for (const double start : {0.0, 0.013, 0.097}) {
    step_window window;
    double now = start;
    for (; !window.watts(); now += 0.004) {
      window.add(now, stepped(now, 150, 0.1), 50 * now);
      REQUIRE(now < 0.7);
    }
    CHECK(*window.watts() == Catch::Approx(200).epsilon(0.02));
  }
  step_window stuck;
  for (int i = 0; i < 1000; ++i) stuck.add(i * 0.01, 7);
  CHECK(!stuck.watts());
}

TEST_CASE("each energy objective picks its own winner") {
  const auto timed_plan = [](const char* name, double seconds, double joules) {
    return candidate{plan(name), status::ok, "", seconds, {seconds}, joules};
  };
  const auto winner = [&](objective goal, double k) {
    std::vector<candidate> ranked{timed_plan("fast", 1, 6), timed_plan("even", 2, 2.5),
                                  timed_plan("frugal", 4, 2), timed_plan("pageable", 10, 10)};
    REQUIRE(rank_by_energy(ranked, plan("pageable"), goal, k));
    return ranked.front().plan.policy();
  };
  CHECK(winner(objective::energy, 2) == "frugal");
  CHECK(winner(objective::edp, 2) == "even");
  CHECK(winner(objective::eds, 2) == "even");
  CHECK(winner(objective::eds, 1.1) == "fast");
  CHECK(winner(objective::eds, 20) == "frugal");
}

TEST_CASE("CPU energy adds the packages up, and survives a counter's wrapping") {
  const test::temporary_folder root;
  CHECK(!open_cpu_energy(root.path()));
  const auto set = [&](int zone, const char* name, const char* microjoules) {
    const std::string folder = root / ("sys/class/powercap/intel-rapl:" + std::to_string(zone));
    std::filesystem::create_directories(folder);
    test::set_file_text(folder + "/name", name);
    test::set_file_text(folder + "/energy_uj", microjoules);
    test::set_file_text(folder + "/max_energy_range_uj", "10000000");
  };
  set(0, "package-0", "9000000");
  set(1, "psys", "0");
  set(2, "package-1", "0");
  const energy_counter joules = open_cpu_energy(root.path());
  set(0, "package-0", "1000000");
  set(1, "psys", "7000000");
  set(2, "package-1", "3000000");
  CHECK(joules().value() == Catch::Approx(5));
}

report tune_with(const sensors& meters, objective goal,
                 std::optional<double> budget = std::nullopt) {
  engine machine(open_host({}), test::isolated());
  const device_scope scope(*machine.device.memory);
  const auto x = test::seeded(1000, 1);
  std::vector<test::word> y(x.size());
  const any_job copy = job("copy", x.size(), in(x).split(), out(y).split())
                           .cpu([](chunk c, const test::word* from, test::word* to) {
                             std::copy_n(from, c.size, to);
                           });
  bound_job bound;
  bind(access::data_of(copy), machine.device, machine.workers, bound);
  const policy_set policies;
  event_stock events(*machine.device.queues);
  tune_options options;
  options.objective = goal;
  options.budget_seconds = budget;
  options.plans = {plan("pageable")};
  consensus alone;
  job_findings findings;
  return tune(bound, options,
              {machine,
               policies,
               events,
               meters,
               [](bool) { return machine_rates{}; },
               nullptr,
               {},
               [](const auto&...) { return plan("pageable"); },
               findings},
              alone)
      .report;
}

bool has_note(const report& tuned, std::string_view part) {
  return std::any_of(tuned.notes.begin(), tuned.notes.end(),
                     [&](const auto& note) { return test::contains(note, part); });
}

TEST_CASE("a run far shorter than the counter's step gets joules, or is called unresolved") {
  const stopwatch clock;
  sensors meters;
  const report without = tune_with(meters, objective::energy);
  CHECK(without.objective == objective::time);
  CHECK(has_note(without, "unavailable"));

  meters.gpu_joules = [&] { return stepped(clock.seconds(), 100, 0.05); };
  const report measured = tune_with(meters, objective::edp);
  CHECK(measured.objective == objective::edp);
  CHECK(measured.best().joules.value() > 0);
  CHECK(has_note(measured, "not counted"));

  meters.gpu_joules = [] { return 5.0; };
  const report stuck = tune_with(meters, objective::energy, 1);
  CHECK(!stuck.best().joules);
  CHECK(stuck.objective == objective::time);
  CHECK(has_note(stuck, "unresolved"));
}

TEST_CASE("samples taken under throttling are set aside and counted, unless it never ends") {
  int asked = 0;
  sensors meters;
  CHECK(tune_with(meters, objective::time).throttled_samples == 0);
  meters.throttled = [&] { return ++asked == 1; };
  const report once = tune_with(meters, objective::time);
  CHECK(once.throttled_samples > 0);
  CHECK(!has_note(once, "throttl"));

  meters.throttled = [] { return true; };
  const report always = tune_with(meters, objective::time);
  CHECK(!always.best().samples_seconds.empty());
  CHECK(has_note(always, "throttl"));
}

}  // namespace
}  // namespace xferkit::detail
