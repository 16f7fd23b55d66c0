// What threads may share, as docs/limits.md states it. These cases matter most under
// ThreadSanitizer. Catch2's assertions belong to one thread, so the others only return a verdict.

#include <xferkit/xferkit.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <future>
#include <thread>

#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/kernels.hpp"
#include "support/process.hpp"

namespace xferkit::test {
namespace {

constexpr int rounds = 8;

plan short_pipeline() {
  return plan::parse("pipelined:chunk=4KiB,depth=2");
}

tune_options short_race() {
  tune_options options;
  options.plans = {short_pipeline()};
  return options;
}

/// Calls each task `rounds` times, all at once on threads of their own. Each call must give true.
void check_together(const std::vector<std::function<bool()>>& tasks) {
  std::vector<std::future<bool>> threads;
  threads.reserve(tasks.size());
  for (const auto& task : tasks) {
    threads.push_back(std::async(std::launch::async, [&task] {
      for (int round = 0; round < rounds; ++round) {
        if (!task()) return false;
      }
      return true;
    }));
  }
  for (std::size_t task = 0; task < threads.size(); ++task) {
    CAPTURE(task);
    CHECK(threads[task].get());
  }
}

/// Whether `run` gets a job on arrays of its own right.
template <class Run>
bool transforms(Run run) {
  const std::vector<word> x = seeded(2003, 1);
  std::vector<word> y(x.size());
  run(transform_job(x, y));
  return y == transformed(x);
}

DEVICE_CASE("Threads may call different methods of one context", "") {
  context& device = source.next();
  const std::vector<word> table = seeded(2003, 2);
  check_together({
      [&] { return transforms([&](const any_job& work) { device.run(work); }); },
      [&] { return transforms([&](const any_job& work) { device.submit(work).wait(); }); },
      [&] {
        return transforms([&](const any_job& work) {
          device.run(work, device.tune_once(work, short_race()).best().plan);
        });
      },
      [&] {
        return transforms([&](const any_job& work) { device.run(work, device.plan_for(work)); });
      },
      [&] {
        const auto on_device = device.keep(table);
        std::vector<word> back(table.size());
        device.copy(on_device, back);
        return back == table;
      },
      [&] {
        device.release_memory();
        return device.held(memory_kind::pinned) <= device.device().budgets.pinned;
      },
  });
}

TEST_CASE("A job that threads share is never called twice at once") {
  context device(host_device{}, isolated());
  const std::vector<word> x = seeded(2003, 1);
  std::size_t items_seen = 0;  // Not atomic: the context orders the calls.
  const any_job shared = job("shared", x.size(), in(x).split()).cpu([&](chunk c, const word*) {
    const std::size_t before = items_seen;
    std::this_thread::yield();
    items_seen = before + c.size;
  });
  const auto run = [&] {
    device.run(shared, short_pipeline());
    return true;
  };
  const auto submit = [&] {
    device.submit(shared, short_pipeline()).wait();
    return true;
  };
  check_together({run, run, submit, submit});
  CHECK(items_seen == x.size() * rounds * 4);
}

DEVICE_CASE("Each thread's submissions run in its order", "") {
  context& device = source.next();
  const auto chain = [&] {
    const std::vector<word> x = seeded(2003, 1);
    std::vector<word> y(x.size());
    std::vector<word> z(x.size());
    submission first = device.submit(transform_job(x, y), short_pipeline());
    submission second = device.submit(transform_job(y, z));
    std::async(std::launch::async, [moved = std::move(second)]() mutable { moved.wait(); }).get();
    return first.ready() && z == transformed(transformed(x));
  };
  check_together({chain, chain, chain});
}

TEST_CASE("One thread's failure reaches no other") {
  context device(host_device{}, isolated());
  const std::vector<word> x = seeded(2003, 1);
  const any_job failing = job("failing", x.size(), in(x).split()).cpu([](chunk c, const word*) {
    if (c.begin + c.size == c.total) throw std::domain_error("the last chunk");
  });
  check_together({
      [&] {
        try {
          device.submit(failing, short_pipeline()).wait();
        } catch (const std::domain_error&) {
          return true;
        }
        return false;
      },
      [&] { return transforms([&](const any_job& work) { device.run(work, short_pipeline()); }); },
      [&] { return transforms([&](const any_job& work) { device.submit(work).wait(); }); },
  });
}

/// Fills memory on this thread and frees it on another.
template <class Allocator>
bool hands_over(const Allocator& allocator) {
  std::vector<word, Allocator> values(3000, 7, allocator);
  return std::async(std::launch::async,
                    [&] {
                      const auto mine = std::move(values);
                      return std::count(mine.begin(), mine.end(), 7) == 3000;
                    })
      .get();
}

TEST_CASE("Allocators and registrations serve any thread while jobs run") {
  context device(host_device{}, isolated());
  const pinned_allocator<word> pinned(device);
  const managed_allocator<word> managed(device);
  const auto run_registered = [&] {
    const std::vector<word> x = seeded(2003, 1);
    std::vector<word> y(x.size());
    const registration pin(device, x);
    device.run(transform_job(x, y), short_pipeline());
    device.release_memory();
    return y == transformed(x);
  };
  check_together({
      [&] { return hands_over(pinned); },
      [&] { return hands_over(pinned); },
      [&] { return hands_over(managed); },
      [&] { return hands_over(managed); },
      run_registered,
      run_registered,
  });
}

TEST_CASE("Contexts on several threads may share an input and a cache folder") {
  const temporary_folder folder;
  context_options options;
  options.cache_dir = folder.path();
  const std::vector<word> x = seeded(2003, 1);
  const auto tune_and_run = [&] {
    context device(host_device{}, options);
    std::vector<word> y(x.size());
    device.tune_once(transform_job(x, y), short_race());
    device.run(transform_job(x, y));
    return y == transformed(x);
  };
  check_together({tune_and_run, tune_and_run, tune_and_run});
}

TEST_CASE("Two contexts work at the same time") {
  std::promise<void> first_inside;
  std::promise<void> second_inside;
  const auto meet = [](std::promise<void>& mine, std::future<void> other) {
    context device(host_device{}, isolated());
    bool met = false;
    device.run(job("meet", 1).cpu([&](chunk) {
      mine.set_value();
      met = other.wait_for(std::chrono::minutes(1)) == std::future_status::ready;
    }));
    return met;
  };
  auto awaiting_first = first_inside.get_future();
  auto first =
      std::async(std::launch::async, meet, std::ref(first_inside), second_inside.get_future());
  const bool second_met = meet(second_inside, std::move(awaiting_first));
  CHECK(second_met);
  CHECK(first.get());
}

TEST_CASE("A function that calls its own context is refused and does not hang") {
  context device(host_device{}, isolated());
  const std::vector<word> x = seeded(2003, 1);
  const auto reenter = [&](chunk, const word*) { device.release_memory(); };
  const any_job work = job("reentrant", x.size(), in(x).split())
                           .cpu(reenter)
                           .contender("own", reenter)
                           .allow_hybrid();
  const plan chosen = plan::parse(
      GENERATE("contender:name=own", "pageable", "hybrid:cpu=all,chunk=1KiB,threads=2"));
  CAPTURE(chosen);
  require_error(errc::invalid_argument, {"own context"}, [&] { device.run(work, chosen); });
  require_error(errc::invalid_argument, {"own context"},
                [&] { device.submit(work, chosen).wait(); });
}

}  // namespace
}  // namespace xferkit::test
