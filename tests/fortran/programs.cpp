#include "c/programs.hpp"

#include "support/devices.hpp"

namespace xferkit::test {
namespace {

DEVICE_CASE("The checks in Fortran pass", "") {
  source.next();
  const auto outcome = check_program("xferkit-fortran-checks", source.on_gpu() ? "gpu" : "host");
  CHECK(outcome.output == "passed\n");
}

TEST_CASE("Time steps and kept arrays are right in Fortran") {
  CHECK(check_program("xferkit-fortran-steps", "").output == "passed\n");
}

TEST_CASE("Without stat, a failure stops the program with its cause") {
  for (const char* call : {"stop-in-copy", "stop-in-run"}) {
    const auto outcome = check_program("xferkit-fortran-checks", call, 1);
    CHECK(outcome.errors.find("xferkit: the context is null") != std::string::npos);
  }
}

}  // namespace
}  // namespace xferkit::test
