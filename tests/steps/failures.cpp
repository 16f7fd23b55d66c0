// Steps that fail on the way.

#include <stdexcept>

#include "faults/injector.hpp"
#include "steps/blending.hpp"

namespace xferkit::test::stepped {
namespace {

TEST_CASE("After any failed device call, the error says truly whether the state has changed") {
  for (const bool queued : {false, true}) {
    fault_injector faults(host_device::fault::error, fault_injector::identity::number);
    context_options options = isolated();
    options.budgets = on_device(12 * kib);
    std::size_t advanced = 0;
    for (std::string failed = "none yet"; !failed.empty();) {
      context device(faults.device(), options);
      blending grid(48, {32, 1, 1, 1, 1});  // Two trips, each with a first, middle and last chunk.
      const auto run = [&] {
        const plan chosen("pipelined:fuse=2,chunk=2KiB,depth=2");
        queued ? device.run_async(grid.work(3), chosen, nullptr) : device.run(grid.work(3), chosen);
        device.synchronize();
      };
      faults.begin_attempt();
      try {
        run();
        failed = faults.end_attempt();
      } catch (const error& failure) {
        failed = faults.end_attempt();
        CAPTURE(queued, failed, failure.what());
        REQUIRE(!failed.empty());
        const bool written = failure.details().outputs_partly_written;
        CHECK(written == contains(failure.what(), "the state is partly advanced"));
        if (!written && !queued) CHECK(grid.is_after(0));
        advanced += written ? 1 : 0;
        device.release_memory();
        grid.values = grid.start;
        run();
      }
      CAPTURE(queued, failed);
      REQUIRE(grid.is_after(3));
    }
    CHECK(advanced > 10);
  }
}

DEVICE_CASE("An exception from a step, or from progress, ends the run", "") {
  context device = fresh_context(source, on_device(32 * kib));
  blending grid(2000, {4, 1, 1});
  const auto step = [&](chunk c, stepping<word> u) {
    if (c.step == 30 && c.begin > 1000) throw std::range_error("unstable");
    blend(c, grid.shape, u);
  };
  CHECK_THROWS_AS(device.run(grid.work(50).gpu(step).cpu(step)), std::range_error);
  CHECK_THROWS_AS(device.run(grid.work(50).progress(
                      [](std::size_t, std::size_t) { throw std::range_error("enough"); })),
                  std::range_error);
  grid.values = grid.start;
  device.run(grid.work(50));
  CHECK(grid.is_after(50));
}

TEST_CASE("A card with less room than the budget gets smaller chunks") {
  host_device small;
  small.capacity = 300 * kib;
  context_options options = isolated();
  options.budgets = on_device(1 * mib);
  blending grid(2000, {256, 1, 1});
  context(small, options).run(grid.work(6));
  CHECK(grid.is_after(6));
}

}  // namespace
}  // namespace xferkit::test::stepped
