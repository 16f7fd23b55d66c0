#include <sys/resource.h>

#include <catch2/catch_test_macros.hpp>
#include <chrono>
#include <thread>

#include "platform/host_limits.hpp"
#include "platform/team.hpp"

namespace xferkit::detail {
namespace {

long sleeps_so_far() {
  rusage used{};
  getrusage(RUSAGE_SELF, &used);
  return used.ru_nvcsw;
}

TEST_CASE("Workers without work stop waking each other") {
  team_settings settings;
  settings.cpus = allowed_cpus();
  settings.spin_seconds = 0;
  team workers(16, settings);
  workers.employ(16);
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  const long before = sleeps_so_far();
  workers.call_helpers();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  CHECK(sleeps_so_far() - before < 200);
}

}  // namespace
}  // namespace xferkit::detail
