// Usage: PROGRAM SCENARIO [REACH [per_thread]]
// A program of the driver API with nothing of xferkit in it. It checks its own bytes, and prints
// the error codes that it provokes.

#include "driver_program.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <thread>

#include "reused_array.hpp"

namespace driver_program {

void expect(bool holds, const std::string& what) {
  if (holds) return;
  std::fprintf(stderr, "wrong: %s\n", what.c_str());
  std::_Exit(1);
}

CUcontext use_primary(CUdevice device) {
  CUcontext context = nullptr;
  call("cuInit", 0U);
  call("cuDevicePrimaryCtxRetain", &context, device);
  call("cuCtxSetCurrent", context);
  return context;
}

CUdeviceptr allocate(std::size_t bytes) {
  CUdeviceptr address = 0;
  call("cuMemAlloc_v2", &address, bytes);
  return address;
}

// The period is a prime, so no misplaced block matches.
std::vector<char> random_bytes(std::size_t bytes, std::uint64_t seed) {
  constexpr std::size_t period = 10007;
  std::mt19937_64 random(seed);
  std::vector<char> data(bytes);
  for (std::size_t i = 0; i < std::min(bytes, period); ++i) data[i] = static_cast<char>(random());
  for (std::size_t at = period; at < bytes; at += period) {
    std::memcpy(&data[at], data.data(), std::min(period, bytes - at));
  }
  return data;
}

std::size_t queries_so_far() {
  return *static_cast<const std::size_t*>(driver_symbol("stand_in_queries"));
}

void while_stalled(CUstream stream, const std::function<void()>& work) {
  auto* const flag = reinterpret_cast<volatile cuuint32_t*>(map_pages(4096));
  call("cuMemHostRegister_v2", flag, 4096UL, unsigned{CU_MEMHOSTREGISTER_DEVICEMAP});
  CUstreamBatchMemOpParams wait{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  wait.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, reinterpret_cast<CUdeviceptr>(flag), {1}};
  call("cuStreamBatchMemOp_v2", stream, 1U, &wait, 0U);
  ::alarm(10);
  work();
  ::alarm(0);
  *flag = 1;
  call("cuCtxSynchronize");
}

namespace {

constexpr std::size_t large = 16 * mib;
constexpr int steps_for_every_form = 28;

void round_trip(std::size_t bytes = large) {
  static std::uint64_t seed = 0;
  const std::vector<char> sent = random_bytes(bytes, ++seed);
  std::vector<char> back(bytes);
  const CUdeviceptr device = allocate(bytes);
  copy("cuMemcpyHtoD", device, sent.data(), bytes);
  copy("cuMemcpyDtoH", back.data(), device, bytes);
  expect(back == sent, "the bytes of a round trip");
}

void many_threads() {
  std::vector<std::thread> threads(4);
  for (std::size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::thread([i] {
      use_primary(0);
      random_copies(100 + i, steps_for_every_form / 4);
    });
  }
  for (std::thread& each : threads) each.join();
}

void every_gpu() {
  int count = 0;
  call("cuDeviceGetCount", &count);
  for (int device = 0; device < std::min(count, 2); ++device) {
    use_primary(device);
    round_trip();
  }
}

void resets() {
  for (int life = 0; life < 5; ++life) {
    round_trip();
    call("cuDevicePrimaryCtxReset_v2", CUdevice{0});
    use_primary(0);
  }
}

// More contexts at once than have room for a ring, and then one after they have ended.
void contexts() {
  std::vector<CUcontext> made(4);
  for (CUcontext& each : made) {
    call("cuCtxCreate_v2", &each, 0U, CUdevice{0});
    round_trip();
  }
  for (CUcontext each : made) call("cuCtxDestroy_v2", each);
  use_primary(0);
  round_trip();
}

void forks() {
  round_trip();
  for (const bool replaces_itself : {false, true}) {
    const pid_t child = ::fork();
    if (child == 0 && replaces_itself) ::execlp("true", "true", nullptr);
    if (child == 0) std::exit(0);
    int status = -1;
    expect(::waitpid(child, &status, 0) == child && status == 0, "a child's exit");
  }
  round_trip();
}

// The request is pending through the copies, and must be acted on only after them.
void cancelled() {
  static bool copied = false;
  const auto copy_and_end = [](void*) -> void* {
    use_primary(0);
    ::pthread_cancel(::pthread_self());
    round_trip();
    copied = true;
    ::pthread_testcancel();
    return nullptr;
  };
  pthread_t thread{};
  void* result = nullptr;
  ::pthread_create(&thread, nullptr, copy_and_end, nullptr);
  ::pthread_join(thread, &result);
  expect(copied && result == PTHREAD_CANCELED, "a cancellation after the copies");
  round_trip();
}

void earlier_work() {
  std::vector<char> sent(large, 1);
  std::vector<char> back(large);
  const CUdeviceptr device = allocate(large);
  CUstream stream = nullptr;
  call("cuStreamCreate", &stream, unsigned{CU_STREAM_DEFAULT});
  const CUhostFn write_late = [](void* data) {
    ::usleep(50'000);
    std::memset(data, 2, large);
  };
  call("cuLaunchHostFunc", stream, write_late, sent.data());
  copy("cuMemcpyHtoD", device, sent.data(), large);
  copy("cuMemcpyDtoH", back.data(), device, large);
  expect(back == std::vector<char>(large, 2), "an upload after its stream's earlier work");
}

// Another thread keeps overwriting the device's memory, on the copies' own stream.
void beside_writes() {
  const CUdeviceptr device = allocate(large);
  std::atomic<bool> enough{false};
  std::thread writer([&] {
    use_primary(0);
    for (unsigned char value = 0; !enough; ++value) {
      call("cuMemsetD8Async", device, value, large, CUstream{});
      call("cuStreamSynchronize", CUstream{});
      ::usleep(100);
    }
  });
  call("cuMemsetD8Async", device, std::uint8_t{0}, large, CUstream{});
  std::vector<char> host(large);
  for (int i = 0; i < 6; ++i) {
    copy("cuMemcpyDtoH", host.data(), device, large);
    expect(std::memcmp(host.data(), &host[1], large - 1) == 0, "a download of one step's bytes");
  }
  enough = true;
  writer.join();
}

// The driver returns from these uploads at once, so the stream's work may wait for this thread.
void stalled_uploads() {
  round_trip();
  const std::vector<char> host(2 * mib);
  const CUdeviceptr device = allocate(host.size());
  while_stalled(nullptr,
                [&] { copy("cuMemcpyHtoDAsync", device, host.data(), host.size(), CUstream{}); });
}

void left_alone() {
  round_trip();
  round_trip(4096);
  const CUdeviceptr device = allocate(large);
  // Never freed, as it stays registered.
  void* const pinned = std::aligned_alloc(65536, large);
  std::memset(pinned, 0, large);
  call("cuMemHostRegister_v2", pinned, large, 0U);
  copy("cuMemcpyHtoD", device, pinned, large);
  copy("cuMemcpy", device, allocate(large), large);

  const std::vector<char> host(large);
  CUstream stream = nullptr;
  CUgraph graph = nullptr;
  call("cuStreamCreate", &stream, unsigned{CU_STREAM_DEFAULT});
  call("cuStreamBeginCapture_v2", stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  copy("cuMemcpyHtoDAsync", device, host.data(), large, stream);
  call("cuStreamEndCapture", stream, &graph);
}

void refused() {
  round_trip();
  std::vector<char> host(2 * large, 7);
  const CUdeviceptr device = allocate(large);
  CUDA_MEMCPY2D narrow{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  narrow.srcMemoryType = CU_MEMORYTYPE_HOST;
  narrow.srcHost = host.data();
  narrow.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  narrow.dstDevice = device;
  narrow.srcPitch = narrow.dstPitch = 1024;
  narrow.WidthInBytes = narrow.Height = 2048;
  for (const CUresult result : {try_copy("cuMemcpyDtoH", host.data(), device, 2 * large),
                                try_copy("cuMemcpyHtoD", device + 1, host.data(), large),
                                try_copy("cuMemcpyHtoD", CUdeviceptr{0}, host.data(), large),
                                try_copy("cuMemcpy2D", &narrow)}) {
    std::printf("%d\n", result);
  }
  expect(host == std::vector<char>(2 * large, 7), "the target of a refused copy");
  call("cuCtxSetCurrent", CUcontext{});
  std::printf("%d\n", try_copy("cuMemcpyHtoD", device, host.data(), large));
}

void same_size_often() {
  const std::vector<char> host(2 * mib);
  const CUdeviceptr device = allocate(host.size());
  for (int i = 0; i < 40; ++i) copy("cuMemcpyHtoD", device, host.data(), host.size());
}

void later_cuda() {
  void* found = nullptr;
  call("cuGetProcAddress", "cuMemcpy", &found, 99000, cuuint64_t{0});
  expect(reinterpret_cast<CUresult (*)()>(found)() == CUDA_ERROR_NOT_SUPPORTED, "a later function");
  call("cuGetProcAddress", "cuMemcpyNovel", &found, 99000, cuuint64_t{0});
  expect(reinterpret_cast<CUresult (*)()>(found)() == CUDA_ERROR_NOT_SUPPORTED, "a new function");
  call("cuGetProcAddress", "cuMemcpyHtoD", &found, 99000, cuuint64_t{0});
  const std::vector<char> host(large);
  reinterpret_cast<decltype(&cuMemcpyHtoD)>(found)(allocate(large), host.data(), large);
}

// The next `dlsym` after this program is the first that it sees itself, whoever defines that.
void look_up_symbols() {
  expect(::dlsym(RTLD_NEXT, "dlsym") == ::dlsym(RTLD_DEFAULT, "dlsym"), "RTLD_NEXT");
  expect(::dlsym(RTLD_DEFAULT, "cuGetProcAddress_v2") == nullptr && ::dlerror() != nullptr,
         "a driver's symbol without a driver");
  expect(::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) == nullptr, "an unasked driver");
}

}  // namespace
}  // namespace driver_program

int main(int argc, char** argv) {
  using namespace driver_program;
  scenario_table scenarios{
      {"round_trip", [] { round_trip(); }},
      {"long_trip", [] { round_trip(64 * mib + 1); }},
      {"random", [] { random_copies(std::hash<std::string>()(reach), steps_for_every_form); }},
      {"threads", many_threads},
      {"gpus", every_gpu},
      {"resets", resets},
      {"contexts", contexts},
      {"forks", forks},
      {"cancelled", cancelled},
      {"earlier_work", earlier_work},
      {"beside_writes", beside_writes},
      {"stalled_uploads", stalled_uploads},
      {"left_alone", left_alone},
      {"refused", refused},
      {"often", same_size_often},
      {"later_cuda", later_cuda},
      {"symbols", look_up_symbols},
      {"batches", [] { random_batches(false); }},
      {"box_batches", [] { random_batches(true); }},
      {"stalled_batches", stalled_batches},
      {"odd_batches", odd_batches},
      {"batches_left_alone", batches_left_alone},
      {"background", batches_in_the_background},
      {"stray_piece", batches_with_a_stray_piece},
  };
  add_pin_scenarios(scenarios);
  add_waste_scenarios(scenarios);
  expect(argc > 1 && scenarios.count(argv[1]) != 0, "the scenario's name");
  reach = argc > 2 ? argv[2] : "query";
  per_thread = argc > 3;
  if (std::string(argv[1]) != "symbols") use_primary(0);
  scenarios.at(argv[1])();
}
