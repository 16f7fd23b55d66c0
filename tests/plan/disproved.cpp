// What was once disproved stays so, and plans that cannot work are given up.

#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <thread>

#include "plan/decisions/decision_cache.hpp"
#include "support/cases.hpp"
#include "support/process.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::test {
namespace {

/// A running maximum, whose `.split()` is false. Rising data hides that.
struct running_maximum {
  explicit running_maximum(std::size_t items, bool hidden) : x(items), y(items) {
    std::iota(x.begin(), x.end(), 1);
    if (!hidden) std::reverse(x.begin(), x.end());
  }

  any_job work() {
    return job("peak", x.size(), in(x).split(), out(y).split())
        .cpu([](chunk c, const word* from, word* to) {
          // So that chunks win wherever they may.
          if (c.size == c.total) std::this_thread::sleep_for(std::chrono::milliseconds(30));
          std::partial_sum(from, from + c.size, to, [](word a, word b) { return std::max(a, b); });
        });
  }

  bool runs_right(context& device) {
    device.run(work());
    return y.back() == std::max(x.front(), x.back());
  }

  std::vector<word> x;
  std::vector<word> y;
};

TEST_CASE("Any policy's chunks disprove a split, for every size and context") {
  const char* text = GENERATE("zero_copy:chunk=3KiB", "pageable:chunk=4KiB", "managed:chunk=4KiB");
  const temporary_folder folder;
  context_options options;
  options.cache_dir = folder.path();
  context finder(host_device{}, options);
  context bystander(host_device{}, options);
  running_maximum large(4 * mib, false);
  REQUIRE_FALSE(large.runs_right(bystander));

  running_maximum small(8 * kib, false);
  CHECK(finder.tune(small.work(), racing({text})).candidates.back().status == status::wrong);
  context later(host_device{}, options);
  for (context* device : {&finder, &bystander, &later}) CHECK(large.runs_right(*device));
}

TEST_CASE("A disproof drops the stored decision, and later evidence does not undo it") {
  const temporary_folder folder;
  context_options options;
  options.cache_dir = folder.path();
  const detail::decision_cache cache(folder.path());
  running_maximum hidden(128 * kib, true);
  running_maximum shown(128 * kib, false);
  context device(host_device{}, options);
  const plan stored = device.tune(hidden.work()).best().plan;
  REQUIRE_FALSE(shown.runs_right(device));

  static_cast<void>(device.tune(shown.work(), racing({"pipelined:chunk=64KiB"})));
  CHECK(cache.list().decisions.at(0).stale);
  context next(host_device{}, options);
  CHECK(next.tune_once(hidden.work()).best().plan != stored);
  CHECK(shown.runs_right(next));

  CHECK(cache.clear() == 1);
  CHECK(std::filesystem::is_empty(folder.path()));
}

TEST_CASE("A wrong CPU function does not disprove the split") {
  context device(host_device{}, isolated());
  if (device.device().threads == 1) SKIP("one thread shares no chunks");
  transform_case data(mib);
  const guarded_array<word> unaligned(device, placement::pageable, data.y, 1);
  // The host device calls it on aligned windows, and `hybrid` on a copy that is aligned like the
  // array.
  const any_job work = job("odd", data.x.size(), in(data.x).split(), out(unaligned).split())
                           .cpu([](chunk c, const word* x, word* y) {
                             kernels::transform(c, x, y);
                             if (detail::address_of(y) % 512 != 0) ++*y;
                           })
                           .allow_hybrid();
  const report found =
      device.tune(work, racing({"hybrid:cpu=all,chunk=256KiB", "pipelined:chunk=256KiB"}));
  CHECK(showing(found, "hybrid").status == status::wrong);
  CHECK(showing(found, "pipelined").status == status::ok);
}

TEST_CASE("Online tuning gives up a plan under which the run fails") {
  context_options options = isolated();
  options.online_tuning = true;
  host_device settings;
  settings.on_call = [](std::string_view call) {
    return call == "unpack" ? host_device::fault::error : host_device::fault::none;
  };
  context device(settings, options);
  transform_case data(mib / 2);
  for (word& value : data.x) value %= 100;
  int failures = 0;
  for (int run = 0; run < 60; ++run) {
    try {
      device.run(data.work());
    } catch (const error&) {
      ++failures;
    }
  }
  const std::vector<candidate> tried = device.online_report(data.work())->candidates;
  CHECK(failures > 0);
  CHECK(failures == std::count_if(tried.begin(), tried.end(), [](const candidate& each) {
          return contains(each.reason, "failed");
        }));
}

TEST_CASE("A decision for a contender that has been renamed is a miss") {
  context device(host_device{}, isolated());
  transform_case data;
  const auto with_contender = [&](const char* name) {
    return data
        .work([](chunk c, const word* x, word* y) {
          std::this_thread::sleep_for(std::chrono::milliseconds(20));
          kernels::transform(c, x, y);
        })
        .contender(name, kernels::transform);
  };
  REQUIRE(device.tune(with_contender("old"), racing({"contender:name=old"})).best().plan.policy() ==
          "contender");
  device.run(with_contender("new"));
  CHECK(data.right());
}

TEST_CASE("Forced plans that are not set apart by semicolons are refused") {
  const char* text = GENERATE("a@managed,b@managed", "a@managed b@pinned",
                              "a@pipelined:chunk=1MiB,b@pinned", "pinned,b@managed", "@pinned");
  CAPTURE(text);
  ::setenv("XFERKIT_PLAN", text, 1);
  const std::shared_ptr<void> restore(nullptr, [](void*) { ::unsetenv("XFERKIT_PLAN"); });
  require_error(errc::invalid_argument, {"XFERKIT_PLAN", "JOB@PLAN"},
                [] { const context device(host_device{}, isolated()); });
}

}  // namespace
}  // namespace xferkit::test
