// Untuned runs that time their first calls, and change their chunks on the way.

#include <chrono>
#include <numeric>
#include <thread>

#include "context/context_state.hpp"
#include "fitting/common.hpp"

namespace xferkit::test {
namespace {

void time_calls(context& device) {
  detail::access::state_of(device).records.time_calls();
}

/// The same delay whatever the chunk's size.
void dawdle(const chunk& c, unsigned microseconds) {
  if (c.stream != nullptr) return kernels::delay(c.stream, microseconds);
  std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
}

/// A job in which everything that a run carries from one leg to the next matters.
struct slow_case {
  explicit slow_case(std::size_t items)
      : x(seeded(items, 1)), y(seeded(items, 2)), results(items) {}

  [[nodiscard]] any_job work() {
    return with_function(
        job("slow", x.size(), in(table), in(x).split(), inout(y).split(), out(found).split(),
            reduce(sum, 0, std::plus<>()), reduce(histogram, 0, std::plus<>()),
            append(results, appended).at_most(1).any_order()),
        [this](chunk c, const word* all, const word* from, word* to, word* looked_up,
               counter* total, counter* bins, appender<word> rare) {
          log.chunks.push_back(c);
          if (c.size > most_items) throw error(errc::out_of_memory, "the framework ran out");
          dawdle(c, 40'000);
          kernels::update(c, from, to);
          kernels::look_up(c, all, from, looked_up);
          kernels::tally(c, from, total, bins);
          kernels::expand(c, 64, 1, false, from, rare);
        });
  }

  void require_right_run(context& device) {
    std::vector<word> updated = y;
    std::vector<word> looked_up(x.size());
    kernels::update(whole(x.size()), x.data(), updated.data());
    kernels::look_up(whole(x.size()), table.data(), x.data(), looked_up.data());
    std::vector<word> rare;
    std::copy_if(x.begin(), x.end(), std::back_inserter(rare), [](word v) { return v % 64 == 1; });
    log = {};
    std::fill(found.begin(), found.end(), 0);
    device.run(work());
    REQUIRE(log.covers(x.size()));
    CHECK(same(y, updated));
    CHECK(same(found, looked_up));
    CHECK(sum == std::accumulate(x.begin(), x.end(), counter{0}));
    CHECK(std::accumulate(histogram.begin(), histogram.end(), counter{0}) == x.size());
    REQUIRE(appended == rare.size());
    std::vector<word> kept(results.data(), results.data() + appended);
    std::sort(kept.begin(), kept.end());
    std::sort(rare.begin(), rare.end());
    CHECK(same(kept, rare));
  }

  std::vector<word> table = seeded(kernels::table_size, 3);
  std::vector<word> x;
  std::vector<word> y;
  std::vector<word> found = std::vector<word>(x.size());
  std::vector<word> results;
  std::vector<counter> histogram = std::vector<counter>(kernels::bins);
  counter sum = 0;
  std::size_t appended = 0;
  std::size_t most_items = x.size();
  chunk_log log;
};

constexpr std::size_t large_items = 4'500'001;  // Too many for a first run in one chunk.

DEVICE_CASE("A slow function's chunks grow within its first run, and stay large", "") {
  context device = open_with(source, 0);
  time_calls(device);
  slow_case slow(large_items);
  const std::size_t usual = large_items * 8 / device.plan_for(slow.work()).bytes("chunk").value();
  REQUIRE(usual >= 8);
  device.run(slow.work(), device.plan_for(slow.work()));  // So that the ring has been paid for.
  slow.require_right_run(device);
  CHECK(slow.log.chunks.size() <= 5);
  CHECK(slow.log.largest() >= 2 * slow.log.chunks.front().size);
  slow.require_right_run(device);
  slow.require_right_run(device);
  if (source.on_gpu()) CHECK(slow.log.chunks.size() == 1);  // The host's own time is in proportion.
}

DEVICE_CASE("A small job's first run has one chunk, so a slow kernel costs what it did before",
            "") {
  context device = open_with(source, 0);
  time_calls(device);
  slow_case slow(1'200'000);
  REQUIRE(device.plan_for(slow.work()).setting("chunk"));
  slow.require_right_run(device);
  CHECK(slow.log.chunks.size() == 1);
}

TEST_CASE("A run that cannot get larger chunks' memory goes on in smaller ones") {
  call_log calls;
  context device(calls.device(), isolated());
  time_calls(device);
  slow_case slow(large_items);
  device.run(slow.work(), device.plan_for(slow.work()));
  calls.restart("allocate_device", 1);
  slow.require_right_run(device);
  CHECK(calls.count("allocate_device") >= 1);
}

TEST_CASE("Chunks stop growing once the function has run out of memory") {
  for (const std::size_t items : {std::size_t{600'000}, large_items}) {
    context device(host_device{}, isolated());
    time_calls(device);
    slow_case slow(items);
    slow.most_items = device.plan_for(slow.work()).bytes("chunk").value() / 8;
    require_error(errc::out_of_memory, {"the framework ran out"}, [&] { device.run(slow.work()); });
    slow.require_right_run(device);
  }
}

DEVICE_CASE("A small job pins nothing in its first run, and does in its second", "") {
  context device = open_with(source, 0);
  time_calls(device);
  transform_case data(2 * mib);
  data.require_works(device);
  CHECK(device.held(memory_kind::pinned) == 0);
  data.require_works(device);
  CHECK(device.held(memory_kind::pinned) != 0);
}

TEST_CASE("On the host device, the clock does not decide about chunks") {
  context device(host_device{}, isolated());
  slow_case slow(1'200'000);
  const plan before = device.plan_for(slow.work());
  slow.require_right_run(device);
  CHECK(device.plan_for(slow.work()) == before);
}

TEST_CASE("A queued run's failure names the plan that it followed") {
  context device(host_device{}, isolated());
  const auto stream_at = [](std::uintptr_t handle) { return reinterpret_cast<stream_t>(handle); };
  transform_case first(4 * mib);
  transform_case second(4 * mib);
  chunk_log log;
  const any_job failing = second.work([&](chunk c, const word* /*x*/, word* /*y*/) {
    log.chunks.push_back(c);
    throw error(errc::overflow, "made up");
  });
  const auto plan_of_failure = [&] {
    return plan(require_error(errc::overflow, {}, [&] { device.synchronize(); }).details().plan);
  };
  REQUIRE(device.plan_for(failing).bytes("chunk").value() < 4 * mib);
  device.run_async(first.work(), stream_at(0x1000));
  device.run_async(failing, stream_at(0x2000));
  const plan followed = plan_of_failure();
  if (followed.setting("ramp") == "0") {
    CHECK(followed.bytes("chunk") == log.largest() * sizeof(word));
  } else {  // The first run had ended already.
    CHECK(followed == device.plan_for(failing));
  }

  device.run_async(failing, plan("pinned:via=registered"), stream_at(0x2000));
  CHECK(plan_of_failure() == plan("pinned"));
}

}  // namespace
}  // namespace xferkit::test
