#include <algorithm>

#include "workloads/grid.cuh"
#include "workloads/kernels.hpp"

namespace xferkit::workloads {
namespace {

// Each block ends with one global atomic a bin, so blocks are few and long.
constexpr std::size_t least_values_per_thread = 16;
constexpr unsigned most_histogram_blocks = 1024;

__global__ void histogram_kernel(std::size_t packets, std::size_t count, binning rule,
                                 const std::uint32_t* __restrict__ x, unsigned long long* counts) {
  using values = packet<std::uint32_t>;
  extern __shared__ unsigned block_counts[];
  for (unsigned bin = threadIdx.x; bin < rule.bins; bin += blockDim.x) block_counts[bin] = 0;
  __syncthreads();

  const auto tally = [&](std::uint32_t value) {
    atomicAdd(&block_counts[(value >> rule.shift) & (rule.bins - 1)], 1U);
  };
  const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = thread_index(); i < packets; i += stride) {
    const values loaded = reinterpret_cast<const values*>(x)[i];
    for (const std::uint32_t value : loaded.lane) tally(value);
  }
  for (std::size_t i = packets * values::width + thread_index(); i < count; i += stride)
    tally(x[i]);
  __syncthreads();

  for (unsigned bin = threadIdx.x; bin < rule.bins; bin += blockDim.x) {
    const unsigned long long found = block_counts[bin];
    if (found != 0) atomicAdd(counts + bin, found);
  }
}

}  // namespace

void launch_histogram(std::size_t count, binning rule, const std::uint32_t* x,
                      std::uint64_t* counts, cudaStream_t stream) {
  const std::size_t packets = packet_aligned(x) ? count / packet<std::uint32_t>::width : 0;
  const unsigned blocks =
      std::clamp(blocks_for(count / least_values_per_thread), 1U, most_histogram_blocks);
  histogram_kernel<<<blocks, block_threads, rule.bins * sizeof(unsigned), stream>>>(
      packets, count, rule, x, reinterpret_cast<unsigned long long*>(counts));
}

}  // namespace xferkit::workloads
