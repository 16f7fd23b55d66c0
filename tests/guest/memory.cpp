// The application's memory, advice and allocators.

#include <xferkit/memory_resource.hpp>

#include <cuda_runtime_api.h>

#include <future>

#include "context/context_state.hpp"
#include "device/driver/driver.hpp"
#include "guest/fresh_process.hpp"
#include "memory/pinning.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::test {
namespace {

DEVICE_CASE("The library's memory is aligned as a texture needs", "") {
  context& device = source.next();
  std::vector<char> x(100'003);
  std::vector<char> y(x.size());
  std::uintptr_t low_bits = 0;
  const auto work =
      with_function(job("look", x.size(), in(x).split().halo(3), inout(y).split()),
                    [&](chunk c, const char* from, char* to) {
                      for (const char* each : {from, static_cast<const char*>(to),
                                               static_cast<const char*>(c.scratch<char>(1)),
                                               static_cast<const char*>(c.scratch<char>(1))}) {
                        low_bits |= detail::address_of(each) % 512;
                      }
                    });
  for (const char* text :
       {"pageable", "pinned", "zero_copy:chunk=7KiB", "managed", "pipelined:chunk=777"}) {
    device.run(work, plan(text));
    CAPTURE(text);
    CHECK(low_bits == 0);
  }
}

DEVICE_CASE("The managed plan leaves the application's advice as it is", "") {
  context& device = source.next();
  detail::device_memory& memory = *detail::access::state_of(device).machine.device.memory;
  const detail::device_scope scope(memory);
  transform_case data(256 * kib);
  const guarded_array<word> x(device, placement::managed, data.x);
  const word* const advised = x.data() + 64 * kib;
  memory.advise_read_mostly(advised, 128 * kib);
  device.run(transform_job(x, data.y), plan("managed:advise=1"));
  CHECK(data.right());
  CHECK(memory.is_read_mostly(advised, 128 * kib));
  CHECK_FALSE(memory.is_read_mostly(x.data(), 1));
  CHECK_FALSE(memory.is_read_mostly(x.data() + 200 * kib, 1));
}

DEVICE_CASE("A registration for one run is shared, and never taken for pinned memory", "") {
  context& device = source.next();
  const auto pool = detail::source_of(device);
  const detail::device_scope scope(pool->device());
  const guarded_array<word> x(device, placement::pageable, seeded(kib, 1));
  const auto pin_for_run = [&] {
    return detail::pin(pool, x.data(), 4 * kib, true, detail::pinned_by::run);
  };
  const auto lasting_kind = [&] {
    return detail::locate_bytes(pool->device(), x.data(), 4 * kib).kind;
  };
  auto first = pin_for_run();
  auto second = pin_for_run();
  first.reset();
  CHECK(pool->device().probe(x.data()).kind == memory_kind::pinned);
  CHECK(lasting_kind() == memory_kind::pageable);
  {
    std::optional<registration> outer(std::in_place, device, x);
    const registration inner(device, x);
    second.reset();
    outer.reset();
    CHECK(lasting_kind() == memory_kind::pinned);
  }
  CHECK(pool->device().probe(x.data()).kind == memory_kind::pageable);
}

FRESH_GPU_CASE("Contexts may register and read one input at the same time") {
  const std::vector<word> x = seeded(2 * mib, 1);
  const std::vector<word> expected = transformed(x);
  const auto wrong_runs = [&](const char* text, std::size_t items) {
    context device(isolated());
    std::vector<word> y(items);
    int wrong = 0;
    for (int round = 0; round < 60; ++round) {
      std::fill(y.begin(), y.end(), 0);
      device.run(transform_job(x.data(), y.data(), items), plan(text));
      wrong += std::equal(y.begin(), y.end(), expected.begin()) ? 0 : 1;
    }
    return wrong;
  };
  std::vector<std::future<int>> threads;
  for (const char* text :
       {"zero_copy:via=registered", "pinned:via=registered", "zero_copy", "pageable"}) {
    threads.push_back(
        std::async(std::launch::async, wrong_runs, text, threads.size() == 1 ? mib : x.size()));
  }
  for (auto& each : threads) CHECK(each.get() == 0);
}

TEST_CASE("A context that may not register has no such plan") {
  context_options options = isolated();
  options.allow_registration = false;
  context device(host_device{}, options);
  transform_case data(mib / 4);
  require_error(errc::unsupported, {"register"},
                [&] { device.run(data.work(), plan("pinned:via=registered")); });
  for (const candidate& each : device.tune(data.work()).candidates)
    CHECK(each.plan.setting("via") != "registered");
}

FRESH_GPU_CASE("Host memory that only the GPU may touch can be tuned on") {
  context device(isolated());
  auto* const create = driver_function<decltype(cuMemCreate)>("cuMemCreate");
  auto* const reserve = driver_function<decltype(cuMemAddressReserve)>("cuMemAddressReserve");
  auto* const map = driver_function<decltype(cuMemMap)>("cuMemMap");
  auto* const set_access = driver_function<decltype(cuMemSetAccess)>("cuMemSetAccess");
  constexpr std::size_t bytes = 8 * mib;
  CUmemAllocationProp kind{};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location = {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
  CUmemGenericAllocationHandle handle = 0;
  CUdeviceptr address = 0;
  const CUmemAccessDesc gpu_only{{CU_MEM_LOCATION_TYPE_DEVICE, 0},
                                 CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  REQUIRE(create(&handle, bytes, &kind, 0) == CUDA_SUCCESS);
  REQUIRE(reserve(&address, bytes, 0, 0, 0) == CUDA_SUCCESS);
  REQUIRE(map(address, bytes, 0, handle, 0) == CUDA_SUCCESS);
  REQUIRE(set_access(address, bytes, &gpu_only, 1) == CUDA_SUCCESS);

  auto* const hidden = reinterpret_cast<word*>(address);
  transform_case data(bytes / sizeof(word));
  device.run(transform_job(data.x.data(), hidden, data.x.size()));
  const any_job work = transform_job(hidden, data.y.data(), data.y.size());
  CHECK(device.tune(work).best().status == status::ok);
  device.run(work);
  CHECK(same(data.y, transformed(data.expected)));
  device.copy(hidden, data.y.size(), data.y.data());
  CHECK(data.right());
}

/// A resource in the manner of CCCL 3.0 and RMM, which gives oddly aligned memory.
struct counting_resource {
  bool on_gpu;
  std::size_t limit = 1 * mib;
  std::size_t held = 0;

  void* allocate_async(std::size_t bytes, std::size_t /*alignment*/, stream_t stream) {
    if (held + bytes > limit) throw std::bad_alloc();
    held += bytes;
    void* data = on_gpu ? nullptr : std::malloc(bytes + 256);
    if (on_gpu) cudaMallocAsync(&data, bytes + 256, stream);
    return static_cast<char*>(data) + 256;
  }
  void deallocate_async(void* data, std::size_t bytes, std::size_t /*alignment*/, stream_t stream) {
    held -= bytes;
    void* start = static_cast<char*>(data) - 256;
    on_gpu ? static_cast<void>(cudaFreeAsync(start, stream)) : std::free(start);
  }
};

/// The same in the manner of CCCL 3.1.
struct newer_resource {
  counting_resource inner;

  void* allocate(stream_t stream, std::size_t bytes, std::size_t alignment) {
    return inner.allocate_async(bytes, alignment, stream);
  }
  void deallocate(stream_t stream, void* data, std::size_t bytes, std::size_t alignment) {
    inner.deallocate_async(data, bytes, alignment, stream);
  }
};

DEVICE_CASE("Device memory comes from the application's resource", "") {
  source.next();
  newer_resource resource{{source.on_gpu()}};
  for (const device_allocator& allocator :
       {allocator_from(resource), allocator_from(resource.inner)}) {
    context_options options = isolated();
    options.allocator = allocator;
    context device = source.on_gpu() ? context(options) : context(host_device{}, options);
    transform_case data(20'000);
    data.require_works(device, small_pipeline);
    CHECK(resource.inner.held >= device.held(memory_kind::device));
    CHECK(device.held(memory_kind::device) > 0);
    device.release_memory();
    CHECK(resource.inner.held == 0);

    transform_case large(mib);
    require_error(errc::out_of_memory, {"allocator"},
                  [&] { device.run(large.work(), plan("pinned")); });
    large.require_works(device);
  }
  CHECK(resource.inner.held == 0);
}

}  // namespace
}  // namespace xferkit::test
