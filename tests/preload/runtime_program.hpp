#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace runtime_program {

inline constexpr std::size_t mib = std::size_t{1} << 20;

inline void must(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::_Exit(1);
}

template <class Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The median of the later half of the samples.
template <class Sample>
void print_median(const char* name, std::size_t samples, Sample sample) {
  std::vector<double> times(samples);
  for (double& seconds : times) seconds = sample();
  times.erase(times.begin(), times.begin() + static_cast<std::ptrdiff_t>(samples / 2));
  std::sort(times.begin(), times.end());  // NOLINT(modernize-use-ranges): also for C++17.
  std::printf("%s %.9g\n", name, times[times.size() / 2]);
}

// Each prints a line `NAME SECONDS` for each of its measurements.
void time_single_copies();
void time_loops(bool pinned);
void time_fresh_buffers();
void time_rare_copies();

/// Prints all that the runtime lets a program learn about an array that it copies often.
void probe_reused_array();

}  // namespace runtime_program
