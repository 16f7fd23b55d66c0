#include "workloads/grid.cuh"
#include "workloads/kernels.hpp"

namespace xferkit::workloads {
namespace {

constexpr unsigned lanes_per_row = 16;

__global__ void spmv_kernel(std::size_t rows, std::size_t first, const float* __restrict__ values,
                            const std::uint32_t* __restrict__ columns,
                            const std::uint64_t* __restrict__ offsets, const float* __restrict__ x,
                            float* __restrict__ y) {
  const std::size_t row = thread_index() / lanes_per_row;
  const unsigned lane = threadIdx.x % lanes_per_row;
  float sum = 0;
  if (row < rows) {
    const std::size_t end = offsets[row + 1] - first;
    for (std::size_t i = offsets[row] - first + lane; i < end; i += lanes_per_row) {
      sum += values[i] * x[columns[i]];
    }
  }
  for (unsigned distance = lanes_per_row / 2; distance > 0; distance /= 2) {
    sum += __shfl_down_sync(~0U, sum, distance, lanes_per_row);
  }
  if (row < rows && lane == 0) y[row] = sum;
}

}  // namespace

void launch_spmv(std::size_t rows, std::size_t first, const float* values,
                 const std::uint32_t* columns, const std::uint64_t* offsets, const float* x,
                 float* y, cudaStream_t stream) {
  spmv_kernel<<<blocks_for(rows * lanes_per_row), block_threads, 0, stream>>>(
      rows, first, values, columns, offsets, x, y);
}

}  // namespace xferkit::workloads
