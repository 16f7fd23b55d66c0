// The batch calls under `xferkit run`.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <cuda.h>

#include <filesystem>

#include "running.hpp"

namespace xferkit::test {
namespace {

constexpr std::size_t pieces_in_all_batches = std::size_t{2} * 2 * (1 + 400 + 1000);

void check_batches(const words& variables) {
  if (CUDA_VERSION < 12080) SKIP("this CUDA has no batches");
  const auto [reach, per_thread] = GENERATE(table<const char*, bool>(
      {{"link", true}, {"dlsym", false}, {"query", false}, {"query", true}}));
  CAPTURE(reach, per_thread);
  const preloaded run(variables, driver_program("batches", reach, per_thread));
  REQUIRE(run.status == 0);
  CHECK(run.copies("staged") > 1000);
  // Who makes a copy depends on how long the earlier ones took.
  const auto followed = [](const preloaded& of) {
    return of.copies("staged") + of.copies("compared") + of.copies("driver_faster") +
           of.copies("early") + of.copies("busy");
  };
  CHECK(followed(run) == pieces_in_all_batches);
  const preloaded boxes(variables, driver_program("box_batches", reach, per_thread));
  REQUIRE(boxes.status == 0);
  CHECK(boxes.copies("staged") > 0);
  CHECK(followed(boxes) == 20);
}

void check_odd_batches(const words& variables) {
  if (CUDA_VERSION < 12080) SKIP("this CUDA has no batches");
  const preloaded run(variables, driver_program("odd_batches"));
  require_same_as_plain(run, variables, driver_program("odd_batches"));
  CHECK(run.copies("unusual") >= 2);
}

void check_stalled_batches(const words& variables) {
  if (CUDA_VERSION < 12080) SKIP("this CUDA has no batches");
  const preloaded run(variables, driver_program("stalled_batches"));
  require_same_as_plain(run, variables, driver_program("stalled_batches"));
  CHECK(run.copies("busy") == 2);
}

TEST_CASE("a batch does not wait for a stream that the driver would not wait for") {
  check_stalled_batches(stand_in());
}

TEST_CASE("nor does it on a GPU", "[gpu]") {
  need_a_gpu();
  check_stalled_batches({});
}

TEST_CASE("batches of both versions are staged and right, however the driver is reached") {
  check_batches(stand_in({"STAND_IN_SLOW=pageable"}));
}

TEST_CASE("a batch that is refused, or goes both ways, is the driver's") {
  check_odd_batches(stand_in());
}

TEST_CASE("a batch that is left to the driver is not examined piece by piece") {
  if (CUDA_VERSION < 12080) SKIP("this CUDA has no batches");
  const preloaded run(stand_in(), driver_program("batches_left_alone"));
  REQUIRE(run.status == 0);
  for (const char* route : {"early", "small", "pinned", "busy"}) CHECK(run.copies(route) == 3072);
}

TEST_CASE("one piece in other memory leaves the whole batch to the driver") {
  if (CUDA_VERSION < 12080) SKIP("this CUDA has no batches");
  const words options = GENERATE(words{}, words{"--analyse"}, words{"--pin"});
  const preloaded run(stand_in(), driver_program("stray_piece"), options);
  REQUIRE(run.status == 0);
  CHECK(run.copies("unusual") == 3 * 3072);
}

TEST_CASE("a batch that is left to the driver is waited for only to time it") {
  if (CUDA_VERSION < 12080) SKIP("this CUDA has no batches");
  // The engine times one in a loop, and one after a pause.
  const auto [variable, timed] =
      GENERATE(table<std::string, int>({{"XFERKIT_PINNED_LIMIT=0", 0}, {"XFERKIT_THREADS=1", 2}}));
  const preloaded run(stand_in({variable}), driver_program("background"), {"--analyse"});
  REQUIRE(run.status == 0);
  CHECK(std::stoi(run.output) <= timed);
  CHECK(run.report().at("findings").elements().empty());
}

TEST_CASE("batches are staged and right on a GPU", "[gpu]") {
  need_a_gpu();
  check_batches({});
}

TEST_CASE("the copies of cuda::copy_bytes and RMM's device_buffer are staged and right", "[gpu]") {
  need_a_gpu();
  const std::string program = beside_command("bin/test-programs/library_program");
  if (!std::filesystem::exists(program)) SKIP("RMM was not found");
  const preloaded run({}, {program});
  REQUIRE(run.status == 0);
  CHECK(run.copies("staged") + run.copies("compared") + run.copies("driver_faster") == 16);
  CHECK(run.copies("staged") > 0);
}

TEST_CASE("odd batches have the real driver's results", "[gpu]") {
  need_a_gpu();
  check_odd_batches({});
}

}  // namespace
}  // namespace xferkit::test
