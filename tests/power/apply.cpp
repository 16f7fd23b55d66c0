// `xferkit power --apply`, end to end. No case may run without the stand-in, or be tagged [gpu].

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <csignal>
#include <deque>

#include "power_run.hpp"
#include "support/errors.hpp"

namespace xferkit::test {
namespace {

words apply_quickly(const nvml_stand_in& nvml) {
  nvml.change([](stand_in_card& card) { card.step_seconds = 0.002; });
  return {"--apply", "--device", nvml.uuid(), "--window", "0.1"};
}

bool gets_capped(const nvml_stand_in& nvml) {
  return eventually([&] { return nvml.card().limit_milliwatts < original_milliwatts; });
}

bool gets_restored(const nvml_stand_in& nvml) {
  return eventually([&] { return nvml.card().limit_milliwatts == original_milliwatts; });
}

/// Tells when a cap has been in force for longer than any trial takes.
class hold_detector {
 public:
  bool holding(const stand_in_card& card) {
    if (card.set_calls != set_calls_) since_ = card.seconds;
    set_calls_ = card.set_calls;
    held_ |= card.limit_milliwatts < original_milliwatts && card.seconds - since_ > 2;
    return held_;
  }

 private:
  unsigned set_calls_ = 0;
  double since_ = 0;
  bool held_ = false;
};

TEST_CASE("--apply comes within 2% of the optimum by each search, for each objective") {
  nvml_stand_in nvml;
  nvml.allow_changes();
  std::vector<power_options> cases;
  std::deque<power_run> runs;  // At the same time, each on a card of its own.
  for (const objective goal : {objective::energy, objective::edp, objective::eds}) {
    for (const cap_search how : {cap_search::golden, cap_search::linear}) {
      const std::size_t card = cases.size();
      cases.push_back({"", goal, 2, how, 2});
      nvml.change([](stand_in_card& each) { each.noise = 0.003; }, card);
      runs.emplace_back(nvml,
                        words{"--apply", "--device", nvml.uuid(card), "--window", "0.4",
                              "--max-slowdown", "200%", "--objective", std::string(to_string(goal)),
                              "--search", std::string(to_string(how))},
                        fake_program("steady", card));
    }
  }
  std::vector<hold_detector> detectors(cases.size());
  const auto all_hold = [&] {
    bool all = true;
    for (std::size_t i = 0; i < cases.size(); ++i) all &= detectors[i].holding(nvml.card(i));
    return all;
  };
  REQUIRE(eventually(all_hold, 90));

  for (std::size_t i = 0; i < cases.size(); ++i) {
    runs[i].signal(SIGUSR1);
    REQUIRE(runs[i].finish() == 0);
    const auto searches = runs[i].report().at("capping").at("searches").elements();
    INFO(runs[i].report().at("capping").as_text());
    REQUIRE_FALSE(searches.empty());
    const stand_in_card card = nvml.card(i);
    CHECK(excess_cost(card, cases[i], searches[0].at("chosen").at("cap_watts").amount()) < 0.02);
    CHECK(card.lowest_set_milliwatts >= card.min_milliwatts);
    CHECK(card.highest_set_milliwatts == original_milliwatts);
    CHECK(card.limit_milliwatts == original_milliwatts);
  }
}

TEST_CASE("the limit is back when the command has ended by a signal or a crash") {
  nvml_stand_in nvml;
  nvml.allow_changes();
  const auto [sent, fatal] = GENERATE(table<int, int>({{SIGTERM, SIGTERM}, {SIGUSR2, SIGABRT}}));
  power_run run(nvml, apply_quickly(nvml), fake_program("steady"));
  REQUIRE(gets_capped(nvml));
  run.signal(sent);
  CHECK(run.finish() == -fatal);
  CHECK(nvml.card().limit_milliwatts == original_milliwatts);
}

TEST_CASE("the limit comes back after SIGKILL of the command's whole process group") {
  nvml_stand_in nvml;
  nvml.allow_changes();
  power_run run(nvml, apply_quickly(nvml), fake_program("steady"));
  REQUIRE(gets_capped(nvml));
  run.signal_group(SIGKILL);
  CHECK(run.finish() == -SIGKILL);
  CHECK(gets_restored(nvml));
}

TEST_CASE("a suspended command leaves no cap, and caps again when it is continued") {
  nvml_stand_in nvml;
  nvml.allow_changes();
  const power_run run(nvml, apply_quickly(nvml), fake_program("steady"));
  REQUIRE(gets_capped(nvml));
  run.signal(SIGTSTP);
  REQUIRE(gets_restored(nvml));
  CHECK(eventually([&] {
    run.signal(SIGCONT);
    return nvml.card().limit_milliwatts < original_milliwatts;
  }));
}

TEST_CASE("--apply only reports where it may not change the limit") {
  nvml_stand_in nvml;
  nvml.allow_changes();
  std::optional<variable_override> guard;
  std::optional<power_run> rival;
  const std::string cause = GENERATE("XFERKIT_READ_ONLY", "permission", "another xferkit");
  if (cause == "XFERKIT_READ_ONLY") {
    guard.emplace("XFERKIT_READ_ONLY", "1");
  } else if (cause == "permission") {
    nvml.change([](stand_in_card& card) { card.permits_changes = false; });
  } else {
    rival.emplace(nvml, apply_quickly(nvml), fake_program("steady"));
    REQUIRE(gets_capped(nvml));
  }

  power_run run(nvml, apply_quickly(nvml), fake_program("steady"));
  REQUIRE(eventually([&] { return contains(run.errors(), cause); }));
  const double said_at = nvml.card().seconds;
  REQUIRE(eventually([&] { return nvml.card().seconds > said_at + 0.7; }));
  run.signal(SIGTERM);
  CHECK(run.finish() == -SIGTERM);
  CHECK_FALSE(run.report().at("capping").at("applied").flag());
  CHECK(run.report().at("joules").amount() > 0);
  CHECK(run.has_note(cause));
  if (!rival) CHECK(nvml.card().set_calls == (guard ? 0 : 1));
}

}  // namespace
}  // namespace xferkit::test
