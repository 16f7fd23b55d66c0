#include "workloads/grid.cuh"
#include "workloads/real_codes.hpp"

namespace xferkit::workloads {
namespace {

// The multiplier is an argument, so that the compiler cannot merge the steps.
__global__ void columns_kernel(column_fields fields, std::uint32_t multiplier) {
  std::size_t cell = blockIdx.x * block_cells + threadIdx.x;
  std::uint32_t flux = 0;
  for (std::size_t level = 0; level < column_levels; ++level, cell += block_columns) {
#pragma unroll
    for (unsigned f = 0; f < column_inputs; ++f) flux += (f + 1) * fields.in[f][cell];
#pragma unroll 32
    for (int step = 0; step < level_steps; ++step) flux = flux * multiplier + level_increment;
#pragma unroll
    for (unsigned f = 0; f < column_outputs; ++f) fields.out[f][cell] = flux + fields.in[f][cell];
  }
}

__global__ void blur_kernel(slice_range wanted, slice_range volume, std::ptrdiff_t width,
                            const std::uint32_t* x, std::uint32_t* y) {
  constexpr auto radius = static_cast<std::ptrdiff_t>(slab_radius);
  const auto index = static_cast<std::ptrdiff_t>(thread_index());
  const std::ptrdiff_t slice = wanted.first + index / width;
  if (slice >= wanted.last) return;
  const std::ptrdiff_t cell = wanted.first * width + index;
  std::uint32_t sum = 0;
  for (std::ptrdiff_t away = -radius; away <= radius; ++away) {
    if (slice + away >= volume.first && slice + away < volume.last)
      sum += static_cast<std::uint32_t>(away + radius + 1) * x[cell + away * width];
  }
  y[cell] = sum;
}

__global__ void fold_kernel(std::size_t count, const std::uint32_t* x, std::uint32_t* y,
                            unsigned* unsettled) {
  const std::size_t i = thread_index();
  const std::uint32_t folded = i < count ? (x[i] >> 8U) + (x[i] & 255U) : 0;
  if (i < count) y[i] = folded;
  if (__syncthreads_or(folded > 255) != 0 && threadIdx.x == 0 && *unsettled == 0) *unsettled = 1;
}

}  // namespace

void launch_columns(std::size_t blocks, const column_fields& fields, cudaStream_t stream) {
  columns_kernel<<<static_cast<unsigned>(blocks), block_columns, 0, stream>>>(fields,
                                                                              level_multiplier);
}

void launch_blur(slice_range wanted, slice_range volume, std::size_t width, const std::uint32_t* x,
                 std::uint32_t* y, cudaStream_t stream) {
  const std::size_t cells = static_cast<std::size_t>(wanted.last - wanted.first) * width;
  blur_kernel<<<blocks_for(cells), block_threads, 0, stream>>>(
      wanted, volume, static_cast<std::ptrdiff_t>(width), x, y);
}

cudaError_t run_settle(std::size_t count, const std::uint32_t* x, std::uint32_t* y,
                       unsigned* unsettled, cudaStream_t stream) {
  cudaError_t status = cudaSuccess;
  for (unsigned again = 1; again != 0 && status == cudaSuccess; x = y) {
    cudaMemsetAsync(unsettled, 0, sizeof again, stream);
    fold_kernel<<<blocks_for(count), block_threads, 0, stream>>>(count, x, y, unsettled);
    cudaMemcpyAsync(&again, unsettled, sizeof again, cudaMemcpyDeviceToHost, stream);
    status = cudaStreamSynchronize(stream);
    if (status == cudaSuccess) status = cudaPeekAtLastError();
  }
  return status;
}

}  // namespace xferkit::workloads
