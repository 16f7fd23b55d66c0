// A program of the runtime API with nothing of xferkit in it.
//   random SEED   copies and kernels on many streams and threads; prints a digest for each thread
//   probes        prints what can be learned about a reused array
//   times, loops, pinned_loops, fresh, rare   print the seconds that copies take

#include <cstdint>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "runtime_program.hpp"

using namespace runtime_program;

namespace {

__global__ void stir(std::uint32_t* words, std::size_t count, std::uint32_t salt, long long delay) {
  for (const long long start = clock64(); clock64() - start < delay;) {
  }
  const std::size_t step = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += step) {
    words[i] = words[i] * 2654435761U + salt + static_cast<std::uint32_t>(i);
  }
}

std::uint64_t random_work(std::uint64_t seed) {
  constexpr std::size_t count = 12 * mib;
  std::mt19937_64 random(seed);
  std::vector<std::uint32_t> host(count, static_cast<std::uint32_t>(seed));
  std::uint32_t* device = nullptr;
  must(cudaMalloc(&device, 4 * count));
  must(cudaMemcpy(device, host.data(), 4 * count, cudaMemcpyDefault));
  must(cudaStreamSynchronize(cudaStreamLegacy));

  cudaStream_t streams[] = {cudaStreamLegacy, cudaStreamPerThread, nullptr, nullptr};
  must(cudaStreamCreate(&streams[2]));
  must(cudaStreamCreateWithFlags(&streams[3], cudaStreamNonBlocking));
  cudaEvent_t last = nullptr;
  must(cudaEventCreateWithFlags(&last, cudaEventDisableTiming));

  for (int step = 0; step < 60; ++step) {
    cudaStream_t stream = streams[random() % 4];
    must(cudaStreamWaitEvent(stream, last));
    if (random() % 2 == 0) {
      const auto salt = static_cast<std::uint32_t>(random());
      stir<<<128, 256, 0, stream>>>(device, count, salt, static_cast<long long>(salt % 2'000'000));
      must(cudaGetLastError());
    }
    const std::size_t most = count / 2 >> random() % 5;
    const std::size_t words = 4096 + random() % most;
    std::uint32_t* const near = host.data() + random() % (count / 4);
    std::uint32_t* const far = device + random() % (count / 4);
    const bool up = random() % 2 == 0;
    std::uint32_t* const to = up ? far : near;
    const std::uint32_t* const from = up ? near : far;
    const cudaMemcpyKind stated = up ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    const cudaMemcpyKind kind = random() % 2 == 0 ? stated : cudaMemcpyDefault;
    if (random() % 3 == 0) {
      must(cudaMemcpy2DAsync(to, 4096, from, 4200, 4000, words / 1050, kind, stream));
    } else if (stream == cudaStreamLegacy) {
      must(cudaMemcpy(to, from, 4 * words, kind));
    } else {
      must(cudaMemcpyAsync(to, from, 4 * words, kind, stream));
    }
    must(cudaEventRecord(last, stream));
    ++near[words / 2];
  }
  must(cudaEventSynchronize(last));

  std::uint64_t digest = 0;
  for (const std::uint32_t word : host) digest = digest * 1099511628211U + word;
  must(cudaMemcpy(host.data(), device, 4 * count, cudaMemcpyDeviceToHost));
  for (const std::uint32_t word : host) digest = digest * 1099511628211U + word;
  return digest;
}

void print_digests(std::uint64_t seed) {
  std::vector<std::uint64_t> digests(4);
  std::vector<std::thread> threads(digests.size());
  for (std::size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::thread([&, i] { digests[i] = random_work(seed * 100 + i); });
  }
  for (std::thread& each : threads) each.join();
  for (const std::uint64_t digest : digests) std::puts(std::to_string(digest).c_str());
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "random" && argc == 3) {
    print_digests(std::stoull(argv[2]));
  } else if (mode == "times") {
    time_single_copies();
  } else if (mode == "loops" || mode == "pinned_loops") {
    time_loops(mode != "loops");
  } else if (mode == "fresh") {
    time_fresh_buffers();
  } else if (mode == "rare") {
    time_rare_copies();
  } else if (mode == "probes") {
    probe_reused_array();
  } else {
    return 2;
  }
}
