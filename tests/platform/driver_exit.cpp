#include "platform/driver_exit.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "support/cases.hpp"
#include "support/spawn.hpp"

namespace xferkit::test {
namespace {

int status_of_exiting_child() {
  std::fflush(nullptr);
  const pid_t child = ::fork();
  if (child == 0) std::exit(0);
  return exit_status_of(child);
}

TEST_CASE("child: forks beside a driver that crashes", "[.]") {
  REQUIRE(::dlopen(CRASHING_DRIVER, RTLD_NOW) != nullptr);
  REQUIRE(status_of_exiting_child() == 1);
  detail::skip_driver_cleanup_in_children();
  CHECK(status_of_exiting_child() == 0);
}

TEST_CASE("A forked child's exit leaves the driver's cleanup out") {
  const child_outcome child = run_case_in_child("child: forks beside a driver that crashes");
  CAPTURE(child.output, child.errors);
  CHECK(child.status == 0);
}

}  // namespace
}  // namespace xferkit::test
