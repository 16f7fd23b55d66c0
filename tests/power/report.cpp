// `xferkit power` without --apply, on the stand-in and the fake CUDA.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <cuda_runtime_api.h>

#include <cmath>
#include <csignal>

#include "power_run.hpp"
#include "support/errors.hpp"

namespace xferkit::test {
namespace {

TEST_CASE("arguments, streams and the exit status pass through") {
  const nvml_stand_in nvml;
  power_run run(nvml, {},
                {"sh", "-c", "printf '<%s>' \"$@\"; cat; echo own >&2; exit 42", "sh", "", "a b",
                 "--", "--help", "[x,y]", "%%", "\xff"});
  CHECK(run.finish() == 42);
  CHECK(run.output() == std::string("<><a b><--><--help><[x,y]><%%><\xff>") + power_run::input);
  CHECK(run.errors().rfind("own\nxferkit power: sh exited with status 42", 0) == 0);
  CHECK(run.report().at("exit_status").count() == 42);
  CHECK_FALSE(run.report().find("joules"));
  CHECK(run.has_note("no GPU"));
}

TEST_CASE("a signal reaches the program, and its ending is imitated") {
  const nvml_stand_in nvml;
  const int number = GENERATE(SIGTERM, SIGINT, SIGHUP, SIGUSR1);
  power_run run(nvml, {}, {"sh", "-c", "echo ready; exec sleep 30"});
  REQUIRE(eventually([&] { return !run.output().empty(); }));
  run.signal(number);
  CHECK(run.finish() == -number);
  CHECK(run.report().at("signal").count() == static_cast<std::size_t>(number));
}

TEST_CASE("bad usage is refused before the program runs") {
  const nvml_stand_in nvml;
  const auto refusal = [&](const words& options, const words& program, int status) {
    power_run run(nvml, options, program);
    CHECK(run.finish() == status);
    CHECK(run.output().empty());
    return run.errors();
  };
  const words echo{"echo", "ran"};
  CHECK(contains(refusal({}, {}, 2), "name a program"));
  CHECK(contains(refusal({"echo"}, {}, 2), "put -- before"));
  CHECK(contains(refusal({"--objective", "time"}, echo, 2), "energy, edp, eds"));
  CHECK(contains(refusal({"--max-slowdown", "lots"}, echo, 2), "--max-slowdown"));
  CHECK(contains(refusal({"--window", "0.01"}, echo, 2), "at least 0.1"));
  CHECK(contains(refusal({"--device", "0"}, echo, 77), "no GPU"));
  CHECK(contains(refusal({"--device", "GPU-0"}, echo, 77), "GPU-0"));
  CHECK(contains(refusal({}, {"./no such program"}, 127), "no such program"));
  CHECK(contains(refusal({}, {"/dev/null"}, 126), "cannot run"));
}

TEST_CASE("energy is the card's, and nothing is set") {
  nvml_stand_in nvml;
  nvml.allow_changes();
  power_run run(nvml, {"--device", nvml.uuid(), "--objective", "edp"}, fake_program("steady"));
  REQUIRE(eventually([&] { return nvml.card().seconds > 2; }));
  run.signal(SIGUSR1);
  REQUIRE(run.finish() == 0);

  const detail::json_value report = run.report();
  const double joules = report.at("joules").amount();
  const double seconds = report.at("seconds").amount();
  const double launches = report.at("launches").amount();
  const double watts = load_model().demand_watts;
  CHECK(std::abs(joules - watts * seconds) < 0.2 * watts);  // Two steps of the counter.
  CHECK(report.at("mean_watts").amount() == joules / seconds);
  CHECK(report.at("launches_per_second").amount() == launches / seconds);
  CHECK(report.at("joules_per_launch").amount() == joules / launches);
  CHECK(run.has_note("no effect without --apply"));
  CHECK(run.has_note("last copies are missing"));
  CHECK(nvml.card().set_calls == 0);
}

TEST_CASE("a counter that has not moved is not 0 J") {
  const nvml_stand_in nvml;
  nvml.change([](stand_in_card& card) { card.step_seconds = 1000; });
  power_run run(nvml, {"--device", nvml.uuid()}, {"true"});
  REQUIRE(run.finish() == 0);
  CHECK_FALSE(run.report().find("joules"));
  CHECK(run.has_note("too short"));
}

TEST_CASE("launches are counted by every function and through graphs") {
  const nvml_stand_in nvml;
  const auto [scenario, launches] = GENERATE(
      table<std::string, std::size_t>({{"kernels", 23}, {"graphs", 20}, {"conditional", 1}}));
  power_run run(nvml, {"--device", nvml.uuid()}, fake_program(scenario));
  REQUIRE(run.finish() == 0);
  CHECK(run.report().at("launches").count() == launches);
  CHECK(run.report().at("gpus").elements().at(0).at("launches").count() == launches);
  CHECK(run.has_note("conditional") == (scenario == "conditional"));
}

TEST_CASE("child processes are counted, each on its GPU") {
  const nvml_stand_in nvml;
  power_run run(nvml, {"--device", nvml.uuid()},
                {"sh", "-c", R"("$0" kernels & "$0" kernels & "$0" graphs 1; wait)",
                 fake_program("").front()});
  REQUIRE(run.finish() == 0);
  CHECK(run.report().at("launches").count() == 66);
  CHECK(run.has_note("20 launches went to other GPUs"));
}

TEST_CASE("each copy of a batch is counted") {
  if (CUDART_VERSION < 12080) SKIP("this CUDA has no batches");
  const nvml_stand_in nvml;
  power_run run(nvml, {}, fake_program("batch"));
  REQUIRE(run.finish() == 0);
  const detail::json_value copies = run.report().at("copies");
  CHECK(copies.at("pinned_upload").at("count").count() == 7);
  CHECK(copies.at("pinned_upload").at("bytes").count() == 700);
}

TEST_CASE("copies are told apart by direction and kind of host memory") {
  const nvml_stand_in nvml;
  power_run run(nvml, {}, fake_program("copies"));
  REQUIRE(run.finish() == 0);
  const detail::json_value copies = run.report().at("copies");
  CHECK(copies.at("pageable_upload").at("count").count() == 2);
  CHECK(copies.at("pageable_upload").at("bytes").count() == 5'000'000'001);
  CHECK(copies.at("pageable_upload").at("seconds").amount() == 5.000000001);
  CHECK(copies.at("pageable_download").at("bytes").count() == 20);
  CHECK(copies.at("pinned_upload").at("bytes").count() == 300);
  CHECK(copies.at("pinned_download").at("bytes").count() == 4000);
  CHECK(contains(run.report().at("verdict").text(), "mostly of pageable memory"));
  CHECK_FALSE(run.has_note("missing"));
}

TEST_CASE("what prevents counting is reported, and the program still runs") {
  const nvml_stand_in nvml;
  const auto expect_note = [&](const std::string& scenario, const std::string& part) {
    power_run run(nvml, {}, fake_program(scenario));
    REQUIRE(run.finish() == 0);
    CHECK_FALSE(run.report().find("launches"));
    CHECK(run.has_note(part));
  };
  expect_note("profiled", "another profiler");
  {
    const variable_override cupti("XFERKIT_CUPTI_LIBRARY", "/nowhere/libcupti.so");
    expect_note("kernels", "libcupti was not found");
  }
  const variable_override other("CUDA_INJECTION64_PATH", "/nowhere/tool.so");
  expect_note("kernels", "/nowhere/tool.so");
}

}  // namespace
}  // namespace xferkit::test
