// The preloaded library, end to end on the stand-in driver.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "running.hpp"

namespace xferkit::test {
namespace {

TEST_CASE("every form of copy is staged and right, however the driver is reached") {
  const auto [reach, per_thread] = GENERATE(table<const char*, bool>(
      {{"link", true}, {"dlsym", false}, {"query", false}, {"first_query", true}}));
  CAPTURE(reach, per_thread);
  words variables = stand_in({"STAND_IN_SLOW=pageable"});
  if (!per_thread) variables.emplace_back("STAND_IN_LEGACY_ONLY=1");
  const preloaded run(variables, driver_program("random", reach, per_thread));
  REQUIRE(run.status == 0);
  CHECK(run.copies("staged") >= 15);
  std::size_t seen = 0;
  for (const char* route : {"staged", "small", "early", "busy", "compared", "driver_faster"}) {
    seen += run.copies(route);
  }
  CHECK(seen == 30);
}

TEST_CASE("programs give the same results as without the library") {
  const std::string scenario = GENERATE("threads", "long_trip", "earlier_work", "beside_writes",
                                        "stalled_uploads", "forks", "cancelled", "refused");
  CAPTURE(scenario);
  const preloaded run(stand_in(), driver_program(scenario));
  require_same_as_plain(run, stand_in(), driver_program(scenario));
  CHECK(run.copies("staged") > 0);
  CHECK(run.copies("failed") == 0);
}

TEST_CASE("each GPU and each life of a context gets a ring, within the GPU's limit") {
  const words variables = stand_in({"STAND_IN_PINNED=134217728"});
  const auto [scenario, staged, refused] = GENERATE(table<const char*, std::size_t, std::size_t>(
      {{"gpus", 4, 0}, {"resets", 10, 0}, {"contexts", 6, 4}}));
  const preloaded run(variables, driver_program(scenario));
  REQUIRE(run.status == 0);
  CHECK(run.copies("staged") == staged);
  CHECK(run.copies("no_memory") == refused);
}

TEST_CASE("the pinned limit is kept") {
  const preloaded low(stand_in({"XFERKIT_PINNED_LIMIT=4MiB", "STAND_IN_PINNED=4194304"}),
                      driver_program("round_trip"));
  REQUIRE(low.status == 0);
  CHECK(low.copies("staged") == 2);
  const preloaded none(stand_in({"XFERKIT_PINNED_LIMIT=0"}), driver_program("round_trip"));
  REQUIRE(none.status == 0);
  CHECK(none.copies("no_memory") == 2);
}

TEST_CASE("small, pinned and captured copies go to the driver") {
  const preloaded run(stand_in(), driver_program("left_alone"));
  REQUIRE(run.status == 0);
  CHECK(run.copies("staged") == 2);
  CHECK(run.copies("small") == 2);
  CHECK(run.copies("pinned") == 1);
  CHECK(run.copies("captured") == 1);
  CHECK(run.copies("unusual") == 0);
}

TEST_CASE("a failure in any of the library's own calls leaves the copy to the driver") {
  const std::string failing =
      GENERATE("cuPointerGetAttributes:1", "cuPointerGetAttributes:4", "cuStreamIsCapturing:1",
               "cuStreamGetCtx:1", "cuCtxGetId:1", "cuCtxGetFlags:1", "cuMemHostRegister_v2:1",
               "cuEventCreate:1", "cuEventRecord:2", "cuEventQuery:2", "cuEventQuery:4",
               "cuGraphCreate:1", "cuGraphAddMemcpyNode:3", "cuStreamBatchMemOp_v2:2",
               "cuGraphInstantiateWithFlags:1", "cuGraphLaunch:1", "cuGraphLaunch:2");
  CAPTURE(failing);
  const preloaded run(stand_in({"STAND_IN_FAIL=" + failing}), driver_program("round_trip"));
  REQUIRE(run.status == 0);
  CHECK(run.copies("staged") < 2);
}

TEST_CASE("the driver keeps the copies that it makes faster") {
  const preloaded run(stand_in({"STAND_IN_SLOW=pinned"}), driver_program("often"));
  REQUIRE(run.status == 0);
  CHECK(run.copies("early") == 7);
  CHECK(run.copies("small") >= 1);
  CHECK(run.copies("staged") > 0);
  CHECK(run.copies("driver_faster") > 0);
}

TEST_CASE("a later CUDA's changed and new functions are left alone, and named") {
  const preloaded run(stand_in(), driver_program("later_cuda"));
  REQUIRE(run.status == 0);
  CHECK(run.copies("staged") == 1);
  CHECK(run.has_note("through cuMemcpy were"));
  CHECK(run.has_note("through cuMemcpyNovel were"));
  CHECK_FALSE(run.has_note("cuMemcpyHtoD"));
}

TEST_CASE("other symbols are looked up as without the library") {
  const preloaded run(stand_in(), driver_program("symbols"));
  require_same_as_plain(run, stand_in(), driver_program("symbols"));
}

TEST_CASE("the library needs no CUDA and no C++ runtime, and exports only its hooks") {
  const std::string library = beside_command("lib/xferkit/libxferkit_preload.so");
  const child_outcome needed = spawn({"ldd", library});
  REQUIRE(needed.status == 0);
  CHECK(needed.output.find("libcuda") == std::string::npos);
  CHECK(needed.output.find("libstdc++") == std::string::npos);
  const char* others = R"(nm -D --defined-only "$0" | grep -vE ' cu[A-Z]' | cut -c18-)";
  CHECK(spawn({"sh", "-c", others, library}).output == "T dlsym\n");
}

}  // namespace
}  // namespace xferkit::test
