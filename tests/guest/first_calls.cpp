// Each public call as a thread's first, and what it leaves behind on that thread.

#include <cuda_runtime_api.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <future>

#include "device/driver/driver.hpp"
#include "device/simulated/host_memory.hpp"
#include "guest/fresh_process.hpp"

namespace xferkit::test {
namespace {

bool has_current_device(const context& device) {
  if (device.device().ordinal < 0) return detail::host_memory::current() != nullptr;
  CUcontext current = nullptr;
  detail::driver().get_context(&current);
  return current != nullptr;
}

void require_first_calls_work(context& device) {
  const std::vector<word> values = seeded(mib, 1);
  const std::vector<word> expected = transformed(values);
  std::vector<word> x_host = values;
  std::vector<word> y;
  kept<word> x = device.keep(x_host);
  guarded_array<word> pinned(device, placement::pinned, values);
  const auto work = [&] { return transform_job(x, y); };
  const auto copied = [&](const std::vector<word>& from) { y = transformed(from); };
  const std::map<std::string, std::function<void()>> calls{
      {"run", [&] { device.run(work()); }},
      {"run mapped", [&] { device.run(transform_job(pinned, y), plan("zero_copy")); }},
      {"submit", [&] { device.submit(work()).wait(); }},
      {"run_async", [&] { device.run_async(work(), cudaStreamPerThread), device.synchronize(); }},
      {"tune", [&] { device.run(work(), device.tune(work(), racing({"pipelined"})).best().plan); }},
      {"tune_once",
       [&] { device.run(work(), device.tune_once(work(), racing({"pinned"})).best().plan); }},
      {"plan_for", [&] { device.run(work(), device.plan_for(work())); }},
      {"copy", [&] { device.copy(x, y), copied(y); }},
      {"copy_async", [&] { device.copy_async(x, y, nullptr), device.synchronize(), copied(y); }},
      {"keep", [&] { device.run(transform_job(device.keep(values), y)); }},
      {"update", [&] { x.update(), device.run(work()); }},
      {"fetch", [&] { x.fetch(), copied(x_host); }},
      {"release_memory", [&] { device.release_memory(), device.run(work()); }},
      {"registration",
       [&] {
         const registration pin(device, y);
         device.run(work(), plan("zero_copy"));
       }},
      {"allocator",
       [&] {
         const std::vector<word, pinned_allocator<word>> mine(values.begin(), values.end(),
                                                              pinned_allocator<word>(device));
         device.run(transform_job(mine, y));
       }},
  };
  for (const auto& [name, call] : calls) {
    CAPTURE(name);
    y.assign(values.size(), 0);
    const auto on_new_thread = [&device, &first = call] {
      first();
      return has_current_device(device);
    };
    CHECK_FALSE(std::async(std::launch::async, on_new_thread).get());
    CHECK(same(y, expected));
  }
}

TEST_CASE("Each call works as a new thread's first (host device)") {
  context device(host_device{}, isolated());
  require_first_calls_work(device);
}

FRESH_GPU_CASE("Each call works as a new thread's first") {
  context device(isolated());
  require_first_calls_work(device);
}

FRESH_GPU_CASE("A context's first submit sees device memory") {
  context device(isolated());
  transform_case data;
  const auto x = device.keep(data.x);
  device.submit(transform_job(x, data.y)).wait();
  CHECK(data.right());
}

FRESH_GPU_CASE("A child that is forked after any kind of call exits quietly") {
  context device(isolated());
  transform_case data;
  kept<word> x = device.keep(data.x);
  kept<word> y = device.keep(data.y);
  device.run(transform_job(x, y));
  device.submit(data.work()).wait();
  static_cast<void>(device.tune(data.work()));
  device.run_async(data.work(), nullptr);
  device.synchronize();
  std::fflush(nullptr);
  const pid_t child = ::fork();
  if (child == 0) std::exit(0);
  CHECK(exit_status_of(child) == 0);
}

FRESH_GPU_CASE("A program's own CUDA context is used and no other is opened") {
  CUcontext mine = nullptr;
  REQUIRE(driver_function<CUresult(CUcontext*, unsigned, CUdevice)>("cuCtxCreate")(&mine, 0, 0) ==
          CUDA_SUCCESS);
  {
    context device(isolated());
    transform_case data(mib);
    device.submit(data.work()).wait();
    CHECK(data.right());
    std::async(std::launch::async, [&] { const context ended = std::move(device); }).get();
  }
  unsigned flags = 0;
  int primary_is_active = 1;
  driver_function<CUresult(CUdevice, unsigned*, int*)>("cuDevicePrimaryCtxGetState")(
      0, &flags, &primary_is_active);
  CHECK(primary_is_active == 0);
}

}  // namespace
}  // namespace xferkit::test
