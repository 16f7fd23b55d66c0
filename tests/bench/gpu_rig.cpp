#include "bench/gpu_rig.hpp"

#include <catch2/catch_test_macros.hpp>

#include "support/devices.hpp"

using namespace xferkit::microbench;

TEST_CASE("a hold gives up when the host waits behind it", "[gpu]") {
  xferkit::test::shared_gpu();
  const gpu_rig rig;
  CHECK_FALSE(rig.held_seconds([&] { wait_for(rig.down()); }).has_value());
  CHECK(rig.held_seconds([] {}).has_value());
}

TEST_CASE("kernels and the host agree on the pattern, and see a damaged word", "[gpu]") {
  xferkit::test::shared_gpu();
  const gpu_rig rig;
  const block pinned = allocate(memory::pinned, 48);
  const rows on_host{pinned.get(), 8, 3, 16};
  const rows on_device{mapped_address(pinned.get()), 8, 3, 16};
  const word seed = fresh_seed();
  rig.write_pattern(on_device, seed);
  CHECK(holds_pattern(on_host, seed));
  CHECK(rig.holds_pattern(on_device, seed));
  on_host.data[39] ^= std::byte{1};
  CHECK_FALSE(rig.holds_pattern(on_device, seed));
}
