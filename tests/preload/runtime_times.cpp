// What scripts/run-bench times.

#include <sys/mman.h>

#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

#include "runtime_program.hpp"

namespace runtime_program {
namespace {

template <class Copy>
void print_time(const char* name, int calls, Copy copy) {
  print_median(name, 9, [&] {
    return seconds_of([&] {
             for (int i = 0; i < calls; ++i) must(copy());
             must(cudaDeviceSynchronize());
           }) /
           calls;
  });
}

char* on_device(std::size_t bytes) {
  void* data = nullptr;
  must(cudaMalloc(&data, bytes));
  return static_cast<char*>(data);
}

double round_trip_seconds(char* host, char* device, std::size_t bytes) {
  return seconds_of([&] {
    must(cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice));
    must(cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost));
  });
}

#if CUDART_VERSION >= 13000
void time_batch(const char* name, char* to, const char* from, std::size_t piece, std::size_t count,
                std::size_t gap = 0) {
  std::vector<void*> targets(count);
  std::vector<const void*> sources(count);
  for (std::size_t i = 0; i < count; ++i) {
    targets[i] = to + i * (piece + gap);
    sources[i] = from + (count - 1 - i) * (piece + gap);
  }
  const std::vector<std::size_t> sizes(count, piece);
  cudaMemcpyAttributes how{cudaMemcpySrcAccessOrderStream, {}, {}, 0};
  std::size_t start = 0;
  print_time(name, 1, [&] {
    return cudaMemcpyBatchAsync(targets.data(), sources.data(), sizes.data(), count, &how, &start,
                                1, cudaStreamPerThread);
  });
}
#endif

}  // namespace

void time_single_copies() {
  std::vector<char> host(256 * mib, 1);
  char* const device = on_device(host.size());
  const auto up = [&](std::size_t bytes) {
    return cudaMemcpy(device, host.data(), bytes, cudaMemcpyHostToDevice);
  };
  print_time("small", 2000, [&] { return up(4096); });
  print_time("up", 1, [&] { return up(host.size()); });
  print_time("down", 1,
             [&] { return cudaMemcpy(host.data(), device, host.size(), cudaMemcpyDeviceToHost); });
#if CUDART_VERSION >= 13000
  time_batch("batch_up", device, host.data(), host.size(), 1);
  time_batch("batch_down", host.data(), device, host.size(), 1);
  time_batch("pieces_up", device, host.data(), 16384, 2048);
  time_batch("pieces_down", host.data(), device, 16384, 2048);
  time_batch("scattered_up", device, host.data(), 16384, 2048, 512);
  time_batch("scattered_down", host.data(), device, 16384, 2048, 512);
#endif
}

void time_loops(bool pinned) {
  const auto time_loop = [pinned](const char* name, std::size_t bytes, std::size_t steps,
                                  int pause) {
    std::vector<char> host(bytes, 1);
    char* const device = on_device(bytes);
    if (pinned) must(cudaHostRegister(host.data(), bytes, cudaHostRegisterDefault));
    print_median(name, steps, [&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(pause));
      return round_trip_seconds(host.data(), device, bytes);
    });
    if (pinned) must(cudaHostUnregister(host.data()));
  };
  time_loop("large", 128 * mib, 12, 0);
  time_loop("mebibyte", mib, 600, 0);
  time_loop("paused", 3 * mib, 120, 2);
  time_loop("middle", std::size_t{720} * 1024, 1200, 0);
}

// A mean, so that a rare wasted pin would show.
void time_fresh_buffers() {
  constexpr std::size_t bytes = 32 * mib;
  constexpr int buffers = 24;
  char* const device = on_device(bytes);
  double seconds = 0;
  for (int i = 0; i < buffers; ++i) {
    void* const data =
        ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::memset(data, 1, bytes);
    seconds += round_trip_seconds(static_cast<char*>(data), device, bytes);
    seconds += seconds_of([&] { ::munmap(data, bytes); });
  }
  std::printf("fresh %.9g\n", seconds / buffers);
}

void time_rare_copies() {
  const std::vector<char> host(2 * mib, 1);
  char* const device = on_device(host.size());
  double seconds = 0;
  for (int i = 0; i < 50; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    seconds += seconds_of(
        [&] { must(cudaMemcpy(device, host.data(), host.size(), cudaMemcpyHostToDevice)); });
  }
  std::printf("rare %.9g\n", seconds);
}

}  // namespace runtime_program
