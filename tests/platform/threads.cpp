// Whose threads copy, and where.

#include <catch2/generators/catch_generators.hpp>

#include <future>
#include <thread>

#include "platform/helper_watch.hpp"
#include "platform/host_limits.hpp"
#include "platform/locality.hpp"
#include "platform/team.hpp"
#include "support/cases.hpp"

namespace xferkit::test {
namespace {

TEST_CASE("Workers use all of the context's CPUs, even if a bound thread starts them") {
  const std::vector<int> all = detail::allowed_cpus();
  detail::team helpers(2, {all});
  std::async(std::launch::async, [&] {
    detail::confine_this_thread({all.front()});
    helpers.employ(2);
  }).get();
  std::vector<int> seen;
  std::atomic<std::size_t> pending{0};
  const auto look = [](const void* to, std::size_t, std::size_t) {
    *static_cast<std::vector<int>*>(const_cast<void*>(to)) = detail::allowed_cpus();
  };
  helpers.post(detail::urgency::compute, {look, &seen, 0, 1, &pending}, 1);
  while (pending != 0) helpers.call_helpers();
  CHECK(seen == all);
}

TEST_CASE("CPUs can be named, and ones that do not exist are refused") {
  context_options options = isolated();
  options.cpus = {detail::allowed_cpus().back()};
  CHECK(context(host_device{}, options).device().threads == 1);
  for (const int missing : {-1, 8000, 1 << 20}) {
    options.cpus = {missing};
    require_error(errc::invalid_argument, {"CPU"},
                  [&] { const context device(host_device{}, options); });
  }
  CHECK(detail::parse_cpu_list(" 0-2, 8 ") == std::vector{0, 1, 2, 8});
  for (const char* text : {"3-1", "a", "1,,2", "1-2-3", "0-99999999"}) {
    require_error(errc::invalid_argument, {},
                  [&] { static_cast<void>(detail::parse_cpu_list(text)); });
  }
}

TEST_CASE("A lent pool may start its tasks at once, after the context's end, or never") {
  const bool at_once = GENERATE(true, false);
  std::mutex mutex;
  std::vector<std::future<void>> tasks;
  context_options options = isolated();
  options.thread_pool = [&](std::function<void()> task) {
    const std::lock_guard lock(mutex);
    tasks.push_back(
        std::async(at_once ? std::launch::async : std::launch::deferred, std::move(task)));
  };
  {
    context device(host_device{}, options);
    if (device.device().threads == 1) SKIP("one thread needs no pool");
    transform_case data(mib);
    data.require_works(device, "pipelined");
    data.clear();
    device.run_async(data.work(), nullptr);
    device.synchronize();
    CHECK(data.right());
  }
  REQUIRE_FALSE(tasks.empty());
  for (std::future<void>& each : tasks) each.get();
}

/// How many of 1000 calls have helpers, if they take these times with and without.
int helped_calls(double helped_seconds, double alone_seconds, bool interrupted) {
  detail::helper_watch watch;
  int helped = 0;
  for (int call = 0; call < 1000; ++call) {
    helped += watch.wants_helpers() ? 1 : 0;
    watch.wants_helpers() ? watch.record_helped(helped_seconds, 8 * mib, interrupted)
                          : watch.record_alone(alone_seconds, 8 * mib);
  }
  return helped;
}

TEST_CASE("Helpers are given up only where they hurt, and are tried again") {
  CHECK(helped_calls(0.3e-3, 1e-3, false) == 1000);
  CHECK(helped_calls(0.5e-3, 1e-3, true) == 1000);
  CHECK(helped_calls(50e-3, 51e-3, false) == 1000);  // A slow kernel.
  CHECK(helped_calls(2e-3, 9e-3, true) == 999);
  const int on_a_busy_host = helped_calls(6e-3, 1e-3, true);
  CHECK(on_a_busy_host > 2);
  CHECK(on_a_busy_host <= 12);
}

TEST_CASE("Two disturbed calls cost only a few calls without helpers") {
  detail::helper_watch watch;
  for (int call = 0; call < 2; ++call) watch.record_helped(8e-3, 32 * mib, true);
  int alone = 0;
  for (; !watch.wants_helpers(); ++alone) watch.record_alone(5e-3, 32 * mib);
  CHECK(alone == 4);
}

TEST_CASE("One interruption among slow calls is enough, but not among fast ones") {
  const double usual_seconds = GENERATE(0.1e-3, 1.3e-3);
  detail::helper_watch watch;
  for (int call = 0; call < 3; ++call) watch.record_helped(usual_seconds, 4 * mib, false);
  watch.record_helped(20e-3, 4 * mib, true);
  CHECK(watch.wants_helpers() == (usual_seconds < 1e-3));
}

TEST_CASE("Helpers that have paid are kept through a short disturbance, but not a lasting one") {
  detail::helper_watch watch;
  SECTION("as tuning has shown") {
    watch.trust_helpers();
  }
  SECTION("as calls have shown") {
    for (int call = 0; call < 1000; ++call) watch.record_helped(0.7e-3, 32 * mib, false);
  }
  int disturbed = 0;
  for (; watch.wants_helpers(); ++disturbed) watch.record_helped(8e-3, 32 * mib, true);
  CHECK(disturbed == 20);
}

}  // namespace
}  // namespace xferkit::test
