#include <algorithm>

#include "workloads/grid.cuh"
#include "workloads/solver_kernels.hpp"

namespace xferkit::workloads {
namespace {

constexpr unsigned warp_lanes = 32;

template <class T>
__device__ T warp_sum(T value) {
  for (unsigned distance = warp_lanes / 2; distance > 0; distance /= 2)
    value += __shfl_down_sync(~0U, value, distance);
  return value;
}

__global__ void product_kernel(std::size_t rows, std::size_t first,
                               const matrix_entry* __restrict__ entries,
                               const std::uint32_t* __restrict__ starts,
                               const float* __restrict__ x, float* __restrict__ y) {
  const std::size_t row = thread_index() / warp_lanes;
  if (row >= rows) return;
  const unsigned lane = threadIdx.x % warp_lanes;
  float sum = 0;
  for (std::size_t i = starts[row] + lane; i < starts[row + 1]; i += warp_lanes) {
    const matrix_entry entry = entries[i - first];
    sum += entry.value * x[entry.column];
  }
  sum = warp_sum(sum);
  if (lane == 0) y[row] = sum;
}

__global__ void dot_kernel(std::size_t count, const float* a, const float* b, double* total) {
  double sum = 0;
  for (std::size_t i = thread_index(); i < count; i += std::size_t{gridDim.x} * blockDim.x)
    sum += double{a[i]} * b[i];
  sum = warp_sum(sum);
  if (threadIdx.x % warp_lanes == 0) atomicAdd(total, sum);
}

__global__ void combine_kernel(std::size_t count, float a, const float* x, float b, float* y) {
  const std::size_t i = thread_index();
  if (i < count) y[i] = a * x[i] + b * y[i];
}

}  // namespace

void launch_product(std::size_t rows, std::size_t first, const matrix_entry* entries,
                    const std::uint32_t* starts, const float* x, float* y, cudaStream_t stream) {
  product_kernel<<<blocks_for(rows * warp_lanes), block_threads, 0, stream>>>(rows, first, entries,
                                                                              starts, x, y);
}

void launch_dot(std::size_t count, const float* a, const float* b, double* total,
                cudaStream_t stream) {
  dot_kernel<<<std::min(blocks_for(count), 512U), block_threads, 0, stream>>>(count, a, b, total);
}

void launch_combine(std::size_t count, float a, const float* x, float b, float* y,
                    cudaStream_t stream) {
  combine_kernel<<<blocks_for(count), block_threads, 0, stream>>>(count, a, x, b, y);
}

}  // namespace xferkit::workloads
