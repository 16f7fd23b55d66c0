// Whatever replaces `cudaMemcpy` waits as it does.

#include <catch2/generators/catch_generators.hpp>

#include "context/context_state.hpp"
#include "device/simulated/host_queues.hpp"
#include "guest/fresh_process.hpp"

namespace xferkit::test {
namespace {

using stream_kind = application::stream_kind;

DEVICE_CASE("Copies wait for every blocking stream, at every size", "") {
  context& device = source.next();
  const auto app = application::beside(device);
  constexpr std::size_t changed = 1000;
  for (const std::size_t bytes : {4 * kib, mib, 16 * mib}) {
    const std::vector<word> first = seeded(bytes / sizeof(word), 1);
    std::vector<word> updated = first;
    kernels::update(whole(changed), first.data(), updated.data());
    const auto x = device.keep(first);
    std::vector<word> host = first;
    kept<word> y = device.keep(host);
    for (const stream_kind kind :
         {stream_kind::legacy, stream_kind::per_thread, stream_kind::blocking}) {
      CAPTURE(bytes, kind);
      stream_t stream = app->stream(kind);
      const auto update_late = [&] { app->update_late(stream, x.data(), y.data(), changed); };
      update_late();
      device.copy(y, host);
      CHECK(same(host, updated));

      update_late();
      device.copy(first, y);
      update_late();
      y.fetch();
      CHECK(same(host, updated));

      update_late();
      host = first;
      y.update();
      app->wait_for_all();
      y.fetch();
      CHECK(same(host, first));
    }
  }
}

/// Takes the legacy stream for the per-thread one, which leaves the other blocking streams out.
class without_legacy_order final : public detail::host_queues {
 public:
  using host_queues::host_queues;

  void record(detail::event marker, detail::queue on) override {
    host_queues::record(marker, mistaken(on));
  }
  void add_as_one(detail::queue on, const detail::device_steps& steps) override {
    host_queues::add_as_one(mistaken(on), steps);
  }

 private:
  static detail::queue mistaken(detail::queue on) {
    return on == detail::queue::legacy ? detail::queue::per_thread : on;
  }
};

TEST_CASE("Taking the ordering out of copy fails on the host device") {
  const bool careless = GENERATE(false, true);
  const auto memory = std::make_shared<detail::host_memory>(host_device{});
  detail::backend opened = detail::open_host_on(memory);
  if (careless) opened.queues = std::make_unique<without_legacy_order>(memory);
  detail::late_scheduler& scheduler =
      dynamic_cast<detail::host_queues&>(*opened.queues).scheduler();
  const detail::device_scope scope(*memory);
  detail::engine machine(std::move(opened), isolated());

  constexpr std::size_t bytes = 16 * mib;
  const detail::allocation on_device = machine.memory.take(memory_kind::device, bytes);
  const detail::queue stream{64};
  scheduler.make_blocking(stream);
  // Far more steps than the copy has, so that chance cannot get them all done in time.
  for (int step = 0; step < 20000; ++step) scheduler.add(stream, [] {});
  scheduler.add(stream, [&] { *on_device = std::byte{7}; });
  std::vector<std::byte> host(bytes);
  machine.copier.copy(host.data(), on_device.get(), bytes);
  CHECK((host.front() == std::byte{7}) == !careless);
  scheduler.synchronize_all();
}

}  // namespace
}  // namespace xferkit::test
