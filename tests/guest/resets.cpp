// `cudaDeviceReset`, with the library's objects alive or not.

#include <cuda_runtime_api.h>

#include "context/context_state.hpp"
#include "device/simulated/host_memory.hpp"
#include "guest/fresh_process.hpp"

namespace xferkit::test {
namespace {

void require_quiet_end(context device, const std::function<void()>& reset) {
  transform_case data(mib);
  data.require_works(device, "pipelined");
  device.submit(data.work()).wait();
  device.run_async(data.work(), nullptr);
  device.synchronize();
  kept<word> on_device = device.keep(data.x);
  const registration pin(device, data.y);
  pinned_allocator<word> pinned(device);
  pinned.deallocate(pinned.allocate(1000), 1000);
  word* const held = pinned.allocate(mib);

  reset();
  require_error(errc::device_failure, {"reset"}, [&] { device.run(data.work()); });
  require_error(errc::device_failure, {"reset"}, [&] { on_device.fetch(); });
  require_error(errc::device_failure, {"reset"}, [&] { static_cast<void>(pinned.allocate(1000)); });
  pinned.deallocate(held, mib);
}

TEST_CASE("After a reset a context refuses work and ends quietly (host device)") {
  context device(host_device{}, isolated());
  const auto memory = detail::access::state_of(device).machine.device.memory;
  require_quiet_end(std::move(device),
                    [&] { dynamic_cast<detail::host_memory&>(*memory).reset(); });
}

FRESH_GPU_CASE("After a reset a context ends quietly and a new one works") {
  std::optional<context> next;
  transform_case data(mib);
  require_quiet_end(context(isolated()), [&] {
    REQUIRE(cudaDeviceReset() == cudaSuccess);
    data.require_works(next.emplace(isolated()));
  });
  data.require_works(*next);
}

FRESH_GPU_CASE("A reset may come while asynchronous work is in flight") {
  context device(isolated());
  transform_case data(16 * mib);
  transform_case small(1000);
  device.run(data.work());
  kernels::delay(cudaStreamLegacy, 50'000);
  device.run_async(data.work(), nullptr);
  device.run_async(small.work(), nullptr);
  REQUIRE(cudaDeviceReset() == cudaSuccess);
  require_error(errc::device_failure, {"reset"}, [&] { device.synchronize(); });
}

FRESH_GPU_CASE("The pinned allocator hands out no block from before a reset") {
  using pinned_words = std::vector<word, pinned_allocator<word>>;
  for (const std::size_t count : {kib, 2 * mib}) {
    static_cast<void>(pinned_words(count));
    std::optional<pinned_words> stale(count);
    REQUIRE(cudaDeviceReset() == cudaSuccess);
    const pinned_words first(count, 1);
    const pinned_words second(count, 2);
    stale.reset();
    const pinned_words third(count, 3);
    word value = 0;
    for (const pinned_words* each : {&first, &second, &third}) {
      cudaPointerAttributes found{};
      REQUIRE(cudaPointerGetAttributes(&found, each->data()) == cudaSuccess);
      CHECK(found.type == cudaMemoryTypeHost);
      CHECK(each->back() == ++value);
    }
  }
}

}  // namespace
}  // namespace xferkit::test
