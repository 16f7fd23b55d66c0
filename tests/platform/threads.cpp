// Whose threads copy, and where.

#include <catch2/generators/catch_generators.hpp>

#include <csignal>
#include <future>
#include <thread>

#include "platform/host_limits.hpp"
#include "platform/locality.hpp"
#include "platform/team.hpp"
#include "platform/threads.hpp"
#include "support/cases.hpp"

namespace xferkit::test {
namespace {

using places = std::vector<std::vector<int>>;

TEST_CASE("Each thread gets a place of its own, counted from the caller's CPU") {
  CHECK(detail::divide_cpus({{0, 1, 2, 3}}, 4, 2) == places{{2}, {3}, {0}, {1}});
  CHECK(detail::divide_cpus({{0, 1, 2, 3, 4, 5}}, 2, 1) == places{{1, 3, 5}, {2, 4, 0}});
  CHECK(detail::divide_cpus({{0, 1, 2, 3}, {2, 3}}, 2, 0) == places{{2}, {3}});
  CHECK(detail::divide_cpus({{0, 1, 2, 3}, {2, 3}}, 4, 0) == places{{0}, {3}, {2}, {1}});
}

TEST_CASE("A worker keeps off a bound caller's CPU, but not while it runs the application's code") {
  const std::vector<int> all = detail::allowed_cpus();
  if (all.size() == 1) SKIP("there is one CPU");
  detail::team helpers(2, {all});
  std::async(std::launch::async, [&] {
    detail::confine_this_thread({all.front()});
    helpers.employ(2);
  }).get();
  std::vector<int> copying;
  std::vector<int> computing;
  std::function<void()> look = [&] {
    copying = detail::allowed_cpus();
    helpers.unconfined([&] { computing = detail::allowed_cpus(); });
  };
  const auto call = [](const void* work, std::size_t, std::size_t) {
    (*static_cast<const std::function<void()>*>(work))();
  };
  std::atomic<std::size_t> pending{0};
  helpers.post(detail::urgency::compute, {call, &look, 0, 1, &pending}, 1);
  while (pending != 0) helpers.call_helpers();
  CHECK(std::count(copying.begin(), copying.end(), all.front()) == 0);
  CHECK(computing == all);
}

TEST_CASE("Submitted runs get the context's CPUs, and none of the program's signals") {
  context_options options = isolated();
  options.cpus = {detail::allowed_cpus().back()};
  context device(host_device{}, options);
  std::vector<int> cpus;
  sigset_t blocked{};
  const std::vector<word> x(10);
  const auto look = [&](chunk, const word*) {
    cpus = detail::allowed_cpus();
    ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  };
  device
      .submit(job("look", x.size(), in(x).split()).cpu(look).allow_hybrid(), plan("hybrid:cpu=all"))
      .wait();
  CHECK(cpus == options.cpus);
  CHECK(sigismember(&blocked, SIGTERM) == 1);
}

TEST_CASE("A thread that is cancelled inside a call ends after it") {
  struct cancelled_copy {
    context device{host_device{}, isolated()};
    std::vector<word> x = seeded(5 * mib, 1);
    std::vector<word> y = std::vector<word>(x.size());
  } work;
  const auto copy = [](void* given) -> void* {
    auto& mine = *static_cast<cancelled_copy*>(given);
    ::pthread_cancel(::pthread_self());
    mine.device.copy(mine.device.keep(mine.x), mine.y);
    ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    return given;
  };
  pthread_t thread{};
  void* result = nullptr;
  REQUIRE(::pthread_create(&thread, nullptr, copy, &work) == 0);
  REQUIRE(::pthread_join(thread, &result) == 0);
  CHECK(result == &work);
  CHECK(same(work.y, work.x));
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

}  // namespace
}  // namespace xferkit::test
