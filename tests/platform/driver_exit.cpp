#include "platform/driver_exit.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "support/cases.hpp"
#include "support/spawn.hpp"

namespace xferkit::test {
namespace {

/// The child of a thread that has used the driver calls `exit`, or lets that thread end.
int status_of_child(void (*use_driver)(), bool exits) {
  std::fflush(nullptr);
  pid_t child = -1;
  std::thread([&] {
    use_driver();
    child = ::fork();
    if (child != 0) return;
    if (exits) std::exit(0);
    // Its cleanup comes after the driver's. ThreadSanitizer cannot exit once the last thread is
    // gone.
    pthread_key_t last = 0;
    ::pthread_key_create(&last, [](void*) { ::_exit(0); });
    ::pthread_setspecific(last, &child);
  }).join();
  return exit_status_of(child);
}

TEST_CASE("child: forks beside a driver that crashes", "[.]") {
  void* const driver = ::dlopen(CRASHING_DRIVER, RTLD_NOW);
  REQUIRE(driver != nullptr);
  const auto use_driver = reinterpret_cast<void (*)()>(::dlsym(driver, "use_on_this_thread"));
  for (const bool exits : {true, false}) REQUIRE(status_of_child(use_driver, exits) == 1);
  detail::skip_driver_cleanup_in_children(use_driver);
  for (const bool exits : {true, false}) CHECK(status_of_child(use_driver, exits) == 0);
}

TEST_CASE("A forked child leaves the driver's cleanup out") {
  const child_outcome child = run_case_in_child("child: forks beside a driver that crashes");
  CAPTURE(child.output, child.errors);
  CHECK(child.status == 0);
}

}  // namespace
}  // namespace xferkit::test
