// The cases that start mpirun. What the ranks then do is in the hidden cases of the other files.

#include <xferkit/mpi.hpp>

#include <catch2/generators/catch_generators.hpp>

#include "mpi/launch.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace xferkit::test {
namespace {

void require_success(int ranks, const std::vector<std::string>& command, const std::string& text) {
  const child_outcome outcome = launch(ranks, command);
  INFO(outcome.output << outcome.errors);
  REQUIRE(outcome.status == 0);
  CHECK(contains(outcome.output, text));
}

TEST_CASE("Four ranks on the host device pass their cases") {
  require_on_ranks(4, "[host-ranks]");
}

TEST_CASE("Ranks that share a GPU pass their cases", "[gpu]") {
  shared_gpu();
  require_on_ranks(GENERATE(2, 4), "[gpu-ranks]");
}

TEST_CASE("The halo example is right on the host device") {
  require_success(4, {program_path("example-mpi-halo"), "--host"}, "of 4 ranks are right");
}

TEST_CASE("The halo example is right on the GPU", "[gpu]") {
  shared_gpu();
  require_success(2, {program_path("example-mpi-halo")}, "of 2 ranks are right");
}

TEST_CASE("The benchmark compares both picks") {
  require_success(2, {program_path("xferkit-mpi-bench"), "--host", "16KiB", "map"},
                  "2 ranks, independent / collective time: map ");
}

TEST_CASE("A call before MPI_Init is refused") {
  require_error(errc::invalid_argument, {"MPI_Init"},
                [] { static_cast<void>(mpi::make_context(MPI_COMM_WORLD, host_device{})); });
}

}  // namespace
}  // namespace xferkit::test
