// `xferkit run --pin`, on the stand-in driver and on a GPU.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <cuda.h>

#include "running.hpp"

namespace xferkit::test {
namespace {

/// The driver's copies are slow and nothing is staged, so a few copies pay for a pin.
words slow_driver(words variables = {"STAND_IN_UNPIN=idle"}) {
  variables.insert(variables.end(), {"STAND_IN_SLOW=pageable", "XFERKIT_PINNED_LIMIT=0"});
  return stand_in(variables);
}

void require_pinned_run(const preloaded& run) {
  INFO(run.errors);
  REQUIRE(run.status == 0);
  if (run.has_note("userfaultfd cannot")) SKIP("this system has no userfaultfd");
}

void check_ranks(words variables) {
  if (spawn({"env", "mpirun", "--version"}).output.find("Open MPI") == std::string::npos) {
    SKIP("Open MPI is not installed");
  }
  words line{"mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", "--mca",
             "btl",    "self,vader"};
  for (const std::string& word : driver_program("rank")) line.push_back(word);
  variables.emplace_back("OMPI_MCA_mpi_leave_pinned=1");
  const preloaded run(variables, line, {"--pin"});
  require_pinned_run(run);
  CHECK(run.report().at("processes").count() == 2);
  if (!run.has_note("read pageable memory")) CHECK(run.copies("pinned_once") > 0);
}

TEST_CASE("a stale pin gives wrong bytes on the stand-in") {
  const child_outcome run = spawn_with(stand_in(), driver_program("stale_by_hand"));
  CHECK(run.errors.find("wrong: an upload") != std::string::npos);
}

TEST_CASE("a pin is not used once its addresses have other pages") {
  const auto [scenario, pins] = GENERATE(table<std::string, std::size_t>(
      {{"each_change", 5}, {"moving_break", 1}, {"late_change", 1}, {"pin_reset", 2}}));
  CAPTURE(scenario);
  const preloaded run(slow_driver(), driver_program(scenario), {"--pin"});
  require_pinned_run(run);
  CHECK(run.calls("own_pinning") == pins);
  CHECK(run.copies("pinned_once") >= pins);
}

TEST_CASE("random programs that remap, free and fork on many threads cannot tell") {
  const int seed = GENERATE(1, 2, 3);
  CAPTURE(seed);
  words variables{"STAND_IN_UNPIN=any", "SCENARIO_SEED=" + std::to_string(seed)};
  variables = seed == 3 ? stand_in(variables) : slow_driver(variables);
  const preloaded run(variables, driver_program("random_changes", seed == 2 ? "link" : "query"),
                      {"--pin"});
  require_pinned_run(run);
  if (seed != 3) CHECK(run.calls("own_pinning") >= 5);
}

TEST_CASE("nor can the ranks of an MPI job", "[system]") {
  check_ranks(slow_driver({"STAND_IN_UNPIN=any"}));
}

TEST_CASE("no call waits for a stalled stream, and a stale pin ends when the card is idle") {
  const preloaded run(slow_driver(), driver_program("stalled_stream"), {"--pin"});
  require_pinned_run(run);
  CHECK(run.calls("own_pinning") == 3);
  CHECK(run.calls("own_unpinning") == 1);
}

TEST_CASE("no allocation fails for a stale pin, even while another thread unpins it") {
  const preloaded run(slow_driver({"STAND_IN_UNPIN=any"}), driver_program("stale_addresses"),
                      {"--pin"});
  require_pinned_run(run);
  CHECK(run.calls("own_unpinning") == 1);
}

TEST_CASE("batches in a pin cost little, and wait only where the driver's would") {
  if (CUDA_VERSION < 12080) SKIP("this CUDA has no batches");
  const preloaded run(slow_driver(), driver_program("batches_in_a_pin"), {"--pin"});
  require_pinned_run(run);
  CHECK(run.copies("pinned_once") > 1000);
}

TEST_CASE("a copy that overruns device memory into a pin gets the driver's error") {
  const preloaded run(slow_driver(), driver_program("overrun"), {"--pin"});
  if (run.errors.find("adjoining addresses") != std::string::npos) SKIP("they lie apart here");
  require_pinned_run(run);
  CHECK(run.calls("own_pinning") == 1);
}

TEST_CASE("memory that a graph copies is unpinned for good") {
  const preloaded run(slow_driver(), driver_program("captured_copy"), {"--pin"});
  require_pinned_run(run);
  CHECK(run.calls("own_pinning") == 1);
  CHECK(run.calls("own_unpinning") == 1);
  CHECK(run.has_note("a graph"));
}

TEST_CASE("within the limit, an idle pin gives way to a busy array") {
  const preloaded run(slow_driver({"STAND_IN_UNPIN=any", "STAND_IN_PINNED=2097152"}),
                      driver_program("phases"), {"--pin-limit", "2MiB"});
  require_pinned_run(run);
  CHECK(run.calls("own_pinning") == 4);
  CHECK(run.calls("own_unpinning") == 2);
}

TEST_CASE("what must not be pinned is not, and the summary says why") {
  const auto [scenario, variable, note] = GENERATE(table<std::string, std::string, std::string>(
      {{"short_lived", "NOTHING=", ""},
       {"shared_array", "NOTHING=", "it is shared"},
       {"phases", "STAND_IN_COHERENT=1", "read pageable memory"},
       {"captured_copy", "STAND_IN_FAIL=cuMemHostRegister_v2:1", "refused"}}));
  CAPTURE(scenario);
  const preloaded run(slow_driver({variable, "STAND_IN_UNPIN=idle"}), driver_program(scenario),
                      {"--pin"});
  require_pinned_run(run);
  if (note != "refused") CHECK(run.calls("own_pinning") == 0);
  if (!note.empty()) CHECK(run.has_note(note));
}

TEST_CASE("without --pin nothing is pinned, and the summary says what it would save") {
  const preloaded run(slow_driver(), driver_program("often"));
  REQUIRE(run.status == 0);
  CHECK(run.calls("own_pinning") == 0);
  CHECK(run.report().at("pin_would_save_seconds").amount() > 0);
}

TEST_CASE("on a GPU, a stale pin gives wrong bytes, and --pin never uses one", "[gpu]") {
  need_a_gpu();
  CHECK(spawn(driver_program("stale_by_hand")).errors.find("wrong: an upload") !=
        std::string::npos);
  const std::string scenario =
      GENERATE("each_change", "stalled_stream", "captured_copy", "pin_reset", "random_changes");
  CAPTURE(scenario);
  const preloaded run({"XFERKIT_THREADS=1"}, driver_program(scenario), {"--pin"});
  require_pinned_run(run);
  if (run.has_note("read pageable memory")) SKIP("nothing is pinned for this GPU");
  CHECK(run.copies("pinned_once") > 0);
}

TEST_CASE("the ranks of an MPI job on a GPU cannot tell", "[gpu]") {
  need_a_gpu();
  check_ranks({"XFERKIT_THREADS=1"});
}

TEST_CASE("a program of the runtime API cannot tell", "[gpu]") {
  need_a_gpu();
  const words program{beside_command("bin/test-programs/runtime_program"), "probes"};
  const preloaded run({"XFERKIT_THREADS=1"}, program, {"--pin"});
  require_pinned_run(run);
  require_same_as_plain(run, {}, program);
  if (!run.has_note("read pageable memory")) CHECK(run.calls("own_pinning") == 2);
}

}  // namespace
}  // namespace xferkit::test
