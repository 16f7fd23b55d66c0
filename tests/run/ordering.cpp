// The host device must punish a missing wait, or the suites that run on it prove nothing.

#include <xferkit/job.hpp>

#include <catch2/catch_test_macros.hpp>

#include <numeric>
#include <optional>
#include <vector>

#include "context/context_state.hpp"
#include "job/bind.hpp"
#include "support/devices.hpp"

namespace xferkit::detail {
namespace {

/// Passes every call on, except the waits of one queue.
class without_waits final : public device_queues {
 public:
  without_waits(std::unique_ptr<device_queues> real, std::optional<queue> careless)
      : real_(std::move(real)), careless_(careless) {}

  void wait(queue on, event marker) override {
    if (on != careless_) real_->wait(on, marker);
  }

  void copy(queue on, void* to, const void* from, std::size_t bytes) override {
    real_->copy(on, to, from, bytes);
  }
  void copy_rows(queue on, strided to, strided from, std::size_t bytes, std::size_t rows) override {
    real_->copy_rows(on, to, from, bytes, rows);
  }
  void fill(queue on, void* to, std::byte value, std::size_t bytes) override {
    real_->fill(on, to, value, bytes);
  }
  void prefetch(queue on, const void* data, std::size_t bytes, bool to_device) override {
    real_->prefetch(on, data, bytes, to_device);
  }
  void unpack(queue on, void* to, const void* from, const packed_tile* tiles,
              std::size_t count) override {
    real_->unpack(on, to, from, tiles, count);
  }
  void hold(queue on, double seconds) override { real_->hold(on, seconds); }
  void launch(kernel_call& call) override { real_->launch(call); }
  event create_event(bool timed) override { return real_->create_event(timed); }
  void record(event marker, queue on) override { real_->record(marker, on); }
  bool reached(event marker) override { return real_->reached(marker); }
  void await(event marker) override { real_->await(marker); }
  double seconds_between(event a, event b) override { return real_->seconds_between(a, b); }
  void synchronize(queue on) override { real_->synchronize(on); }
  void copy_now(void* to, const void* from, std::size_t bytes) override {
    real_->copy_now(to, from, bytes);
  }
  void throw_pending_error() override {}
  void wait_for_default_streams() override {}
  void follow_default_streams() override {}
  std::function<void()> mark_earlier_work(stream_t other) override {
    return real_->mark_earlier_work(other);
  }
  [[nodiscard]] stream_t stream() const override { return nullptr; }

 private:
  std::unique_ptr<device_queues> real_;
  std::optional<queue> careless_;
};

bool gives_right_result(std::uint64_t seed, std::optional<queue> careless) {
  backend device = open_host({seed});
  device.queues = std::make_unique<without_waits>(std::move(device.queues), careless);
  engine machine(std::move(device), test::isolated());

  std::vector<int> x(4096);
  std::iota(x.begin(), x.end(), 1);
  std::vector<int> y(x.size());
  const any_job copy =
      job("copy", x.size(), in(x).split(), out(y).split())
          .cpu([](chunk c, const int* from, int* to) { std::copy_n(from, c.size, to); });
  bound_job bound;
  bind(access::data_of(copy), machine.device, machine.workers, bound);
  schedule pipelined;
  pipelined.routes.assign(2, {host_access::staged});
  pipelined.chunk_bytes = 512;
  pipelined.depth = 3;
  machine.runner.run(bound, pipelined, plan());
  drain_quietly(*machine.device.queues);
  return x == y;
}

int wrong_results_in_20_seeds(std::optional<queue> careless) {
  int wrong = 0;
  for (std::uint64_t seed = 1; seed <= 20; ++seed)
    wrong += gives_right_result(seed, careless) ? 0 : 1;
  return wrong;
}

TEST_CASE("taking either event wait out of the executor fails on the host device") {
  CHECK(wrong_results_in_20_seeds(std::nullopt) == 0);
  CHECK(wrong_results_in_20_seeds(queue::compute) >= 10);
  CHECK(wrong_results_in_20_seeds(queue::download) >= 10);
}

}  // namespace
}  // namespace xferkit::detail
