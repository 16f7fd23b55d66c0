// The preloaded library, end to end on the stand-in driver.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "running.hpp"

namespace xferkit::test {
namespace {

TEST_CASE("every form of copy is staged and right, however the driver is reached") {
  const std::string reach = GENERATE("link", "dlsym", "query", "first_query");
  const bool per_thread = GENERATE(false, true);
  CAPTURE(reach, per_thread);
  words variables = stand_in({"STAND_IN_SLOW=pageable"});
  if (!per_thread) variables.emplace_back("STAND_IN_LEGACY_ONLY=1");
  const preloaded run(variables, driver_program("random", reach, per_thread));
  REQUIRE(run.status == 0);
  CHECK(run.copies("staged") > 0);
  std::size_t seen = 0;
  for (const char* route : {"staged", "small", "early", "busy", "compared", "driver_faster"}) {
    seen += run.copies(route);
  }
  CHECK(seen == 30);
}

TEST_CASE("programs give the same results as without the library") {
  const std::string scenario =
      GENERATE("threads", "long_trip", "earlier_work", "forks", "cancelled", "refused");
  CAPTURE(scenario);
  const preloaded run(stand_in(), driver_program(scenario));
  require_same_as_plain(run, stand_in(), driver_program(scenario));
  CHECK(run.copies("staged") > 0);
  CHECK(run.copies("failed") == 0);
}

TEST_CASE("each GPU and each life of a context gets a ring, within the GPU's limit") {
  const words variables = stand_in({"STAND_IN_PINNED=134217728"});
  const auto [scenario, staged, refused] = GENERATE(table<const char*, std::size_t, std::size_t>(
      {{"gpus", 4, 0}, {"resets", 10, 0}, {"contexts", 8, 2}}));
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
      GENERATE("cuPointerGetAttributes:1", "cuStreamIsCapturing:1", "cuStreamGetCtx:1",
               "cuCtxGetId:1", "cuCtxGetFlags:1", "cuThreadExchangeStreamCaptureMode:1",
               "cuMemHostRegister_v2:1", "cuEventCreate:1", "cuEventCreate:4", "cuEventRecord:3",
               "cuEventQuery:2", "cuEventSynchronize:1", "cuStreamSynchronize:1",
               "cuMemcpyHtoDAsync_v2:3", "cuMemcpyDtoHAsync_v2:4");
  CAPTURE(failing);
  const preloaded run(stand_in({"STAND_IN_FAIL=" + failing}), driver_program("round_trip"));
  REQUIRE(run.status == 0);
  CHECK(run.copies("staged") < 2);
}

TEST_CASE("the driver keeps the copies that it makes faster") {
  const preloaded run(stand_in({"STAND_IN_SLOW=pinned"}), driver_program("often"));
  REQUIRE(run.status == 0);
  CHECK(run.copies("early") == 7);
  CHECK(run.copies("staged") > 0);
  CHECK(run.copies("driver_faster") > 0);
}

TEST_CASE("the program's OpenMP team is tried when the library's own threads do badly") {
  const preloaded run(
      stand_in({"STAND_IN_SLOW=pinned", "LD_PRELOAD=libgomp.so.1", "XFERKIT_THREADS=2",
                "OMP_NUM_THREADS=2", "OMP_DISPLAY_AFFINITY=true", "OMP_AFFINITY_FORMAT=member-%n"}),
      driver_program("random"));
  REQUIRE(run.status == 0);
  CHECK(run.errors.find("member-1") != std::string::npos);
}

TEST_CASE("a later CUDA's changed function is left alone, with a note") {
  const preloaded run(stand_in(), driver_program("later_cuda"));
  REQUIRE(run.status == 0);
  CHECK(run.copies("staged") == 1);
  CHECK(run.report().at("notes").elements().size() == 1);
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
  const char* others =
      R"(nm -D --defined-only "$0" | grep -vE ' cu(Memcpy|GetProcAddress)' | cut -c18-)";
  CHECK(spawn({"sh", "-c", others, library}).output == "T dlsym\n");
}

}  // namespace
}  // namespace xferkit::test
