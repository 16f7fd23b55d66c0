// The host device must punish a missing wait, or the suites that run on it prove nothing.

#include <xferkit/job.hpp>

#include <catch2/catch_test_macros.hpp>

#include <numeric>
#include <optional>
#include <vector>

#include "context/context_state.hpp"
#include "device/simulated/host_queues.hpp"
#include "job/bind.hpp"
#include "support/devices.hpp"

namespace xferkit::detail {
namespace {

/// Leaves out the waits of one queue.
class without_waits final : public host_queues {
 public:
  without_waits(std::shared_ptr<host_memory> memory, std::optional<queue> careless)
      : host_queues(std::move(memory)), careless_(careless) {}

  void wait(queue on, event marker) override {
    if (on != careless_) host_queues::wait(on, marker);
  }

 private:
  std::optional<queue> careless_;
};

bool gives_right_result(std::uint64_t seed, std::optional<queue> careless) {
  const auto memory = std::make_shared<host_memory>(host_device{seed});
  backend device = open_host_on(memory);
  device.queues = std::make_unique<without_waits>(memory, careless);
  const device_scope scope(*memory);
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
  machine.new_run(bound)->execute(pipelined, plan());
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
