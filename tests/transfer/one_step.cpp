// A copy is one step of its stream, and waits for no other.

#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <future>

#include "context/context_state.hpp"
#include "context/copies.hpp"
#include "device/simulated/host_queues.hpp"
#include "guest/fresh_process.hpp"

namespace xferkit::test {
namespace {

using stream_kind = application::stream_kind;

bool is_uniform(const std::vector<word>& values) {
  return std::equal(values.begin() + 1, values.end(), values.begin());
}

/// Lets another thread's kernel, which adds 1 to each word, follow every call that adds to a queue.
class contested_queues final : public detail::host_queues {
 public:
  contested_queues(std::shared_ptr<detail::host_memory> memory, bool careless)
      : host_queues(std::move(memory)), careless_(careless) {}

  array_ref<word> contested;

  void add(detail::queue on, const detail::device_step& step) override {
    host_queues::add(on, step);
    intrude(on);
  }
  void add_as_one(detail::queue on, const detail::device_steps& steps) override {
    if (careless_) return add_each(on, steps);
    host_queues::add_as_one(on, steps);
    intrude(on);
  }

 private:
  void intrude(detail::queue on) {
    scheduler().add(on, [words = contested] {
      for (word& each : words) ++each;
    });
  }

  bool careless_;
};

TEST_CASE("No kernel lands inside a copy, and the host device shows it if one does") {
  const bool careless = GENERATE(false, true);
  const auto order = GENERATE(detail::ordering::like_memcpy, detail::ordering::queued);
  const auto memory = std::make_shared<detail::host_memory>(host_device{});
  detail::backend opened = detail::open_host_on(memory);
  opened.queues = std::make_unique<contested_queues>(memory, careless);
  auto& queues = dynamic_cast<contested_queues&>(*opened.queues);
  const detail::device_scope scope(*memory);
  detail::engine machine(std::move(opened), isolated());

  constexpr std::size_t bytes = 16 * mib;
  const detail::allocation block = machine.memory.take(memory_kind::device, bytes);
  std::vector<word> host(bytes / sizeof(word), 5);
  queues.contested = {reinterpret_cast<word*>(block.get()), host.size()};
  machine.copier.copy(block.get(), host.data(), bytes, detail::queue::legacy, order);
  machine.moves.finish_all();
  queues.scheduler().synchronize_all();
  CHECK(is_uniform({queues.contested.begin(), queues.contested.end()}) == !careless);

  std::fill(queues.contested.begin(), queues.contested.end(), 5);
  machine.copier.copy(host.data(), block.get(), bytes, detail::queue::legacy, order);
  machine.moves.finish_all();
  queues.scheduler().synchronize_all();
  CHECK(is_uniform(host) == !careless);
}

FRESH_GPU_CASE_ON_ANY_QUEUES("Copies beside another thread's launches hold one step's data") {
  context device(isolated());
  for (const std::size_t count : {128 * kib, mib, 12 * mib}) {
    std::vector<word> host(count);
    std::vector<word> wide(2 * count);
    kept<word> there = device.keep(host);
    std::atomic<bool> stopping{false};
    auto trainer = std::async(std::launch::async, [&] {
      for (int step = 0; !stopping; ++step) {
        cudaMemsetAsync(there.data(), step % 256, count * sizeof(word));
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      }
    });
    int torn = 0;
    for (int round = 0; round < 20; ++round) {
      device.copy(there, host);
      torn += is_uniform(host) ? 0 : 1;
      device.copy_async(there, host, nullptr);
      device.synchronize();
      torn += is_uniform(host) ? 0 : 1;
      device.copy(there, box(wide, {count}, {2}));
      torn += wide.front() == wide[2 * count - 2] ? 0 : 1;
    }
    stopping = true;
    trainer.get();
    CHECK(torn == 0);
  }
}

DEVICE_CASE("A thread that waits for its stream keeps no other from the context", "") {
  context device = fresh_context(source);
  // A context leaves its first copies to the driver, and stages larger ones.
  const std::vector<word> x = seeded(GENERATE(mib, 8 * mib), 1);
  const std::vector<int> wanted{3, 1};
  std::vector<word> y(x.size());
  std::vector<word> picked(128);
  transform_case data;
  kept<word> first = device.keep(y);
  kept<word> second = device.keep(y);
  const auto app = application::beside(device);
  stream_t stalled = app->stream(stream_kind::non_blocking);
  stream_t free = app->stream(stream_kind::non_blocking);
  const auto pair = [](auto&& from, auto&& to) {
    return detail::copy_pair{detail::as_view(from).spec(), detail::as_view(to).spec()};
  };
  device.run(data.work());  // A kernel's first launch may wait for the card.
  app->close_gate(stalled);
  std::array waiters{
      std::async(std::launch::async,
                 [&] { device.copy_async(rows(x, 64, wanted), picked, stalled); }),
      std::async(std::launch::async,
                 [&] { detail::copy_on(device, {pair(x, first)}, stalled, true); }),
      std::async(std::launch::async, [&] { device.run(data.work(), after{stalled}); })};
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  detail::copy_on(device, {pair(x, second)}, free, true);
  device.copy_async(second, y, free);
  app->wait_for(free);
  CHECK(same(y, x));
  app->open_gates();
  for (std::future<void>& each : waiters) each.get();
  device.synchronize();
  CHECK(picked[64] == x[64]);
}

DEVICE_CASE("A copy like the last one is right in memory that has been freed and taken again", "") {
  context device = fresh_context(source);
  for (unsigned round = 0; round < 6; ++round) {
    const std::vector<word> x = seeded(mib, round);
    std::vector<word> y(x.size());
    const kept<word> in_the_way = device.keep(y.data(), round % 3 * 4096);
    kept<word> there = device.keep(y);
    device.copy_async(x, there, nullptr);
    device.copy_async(there, y, nullptr);
    device.synchronize();
    CHECK(same(y, x));
    if (round % 2 == 0) device.release_memory();
  }
}

DEVICE_CASE("Stalled streams take little pinned memory", "") {
  context device = fresh_context(source);
  const std::vector<word> x = seeded(8 * mib, 1);
  std::vector<word> y(x.size());
  kept<word> there = device.keep(y);
  device.release_memory();
  const auto app = application::beside(device);
  for (int i = 0; i < 12; ++i) {
    stream_t stream = app->stream(stream_kind::non_blocking);
    app->close_gate(stream);
    device.copy_async(x, there, stream);
  }
  CHECK(device.held(memory_kind::pinned) < 3 * 48 * mib);
  app->open_gates();
  device.synchronize();
  there.fetch();
  CHECK(same(y, x));
}

DEVICE_CASE("A blocking copy can be stopped while it waits, and leaves nothing behind", "") {
  context device = fresh_context(source);
  const std::vector<word> x = seeded(mib, 1);
  std::vector<word> y(x.size());
  kept<word> there = device.keep(y);
  const auto app = application::beside(device);
  stream_t stalled = app->stream(stream_kind::non_blocking);
  app->close_gate(stalled);
  CHECK_THROWS_AS(
      detail::copy_on(device, {{detail::as_view(x).spec(), detail::as_view(there).spec()}}, stalled,
                      true, [](std::size_t) { throw std::domain_error("enough"); }),
      std::domain_error);
  app->open_gates();
  app->wait_for_all();
  there.fetch();
  CHECK(is_uniform(y));
}

}  // namespace
}  // namespace xferkit::test
