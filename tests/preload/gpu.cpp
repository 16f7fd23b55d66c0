// The preloaded library on the real driver.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "running.hpp"

namespace xferkit::test {
namespace {

void check_staged_and_same(const words& program) {
  const preloaded run({}, program);
  require_same_as_plain(run, {}, program);
  INFO(run.errors);
  CHECK(run.copies("staged") > 0);
  CHECK(run.copies("failed") == 0);
}

TEST_CASE("random copies and kernels on many streams and threads give the same results", "[gpu]") {
  need_a_gpu();
  check_staged_and_same(
      {beside_command("bin/test-programs/runtime_program"), "random", GENERATE("1", "2")});
}

TEST_CASE("every form of copy is right on the real driver, however that is reached", "[gpu]") {
  need_a_gpu();
  const auto [reach, per_thread] = GENERATE(table<const char*, bool>(
      {{"link", false}, {"dlsym", true}, {"query", true}, {"first_query", false}}));
  const preloaded run({}, driver_program("random", reach, per_thread));
  INFO(reach << '\n' << run.errors);
  REQUIRE(run.status == 0);
  CHECK(run.copies("staged") > 0);
  CHECK(run.copies("failed") + run.copies("unusual") == 0);
}

TEST_CASE("contexts, resets, forks and captures go as on the stand-in", "[gpu]") {
  need_a_gpu();
  const auto [scenario, staged] = GENERATE(table<const char*, std::size_t>({{"resets", 10},
                                                                            {"contexts", 6},
                                                                            {"forks", 3},
                                                                            {"earlier_work", 2},
                                                                            {"left_alone", 2},
                                                                            {"beside_writes", 1},
                                                                            {"stalled_uploads", 2},
                                                                            {"cancelled", 3}}));
  const preloaded run({}, driver_program(scenario));
  INFO(scenario << '\n' << run.errors);
  REQUIRE(run.status == 0);
  CHECK(run.copies("staged") >= staged);
  CHECK(run.copies("failed") + run.copies("unusual") == 0);
}

TEST_CASE("refused copies have the real driver's error codes", "[gpu]") {
  need_a_gpu();
  check_staged_and_same(driver_program("refused"));
}

}  // namespace
}  // namespace xferkit::test
