#pragma once

// The workloads' kernels, as plain CUDA that knows nothing of xferkit. Each function queues its
// work on `stream`; counts are never 0, and pointers are to device, mapped or managed memory.
// Unless a status is returned, a failed launch is left as CUDA's pending error.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace xferkit::workloads {

/// y = x * (1 - x)
void launch_map(std::size_t count, const float* x, float* y, cudaStream_t stream);

inline constexpr float saxpy_factor = 1.7F;

/// y = a * x + y
void launch_saxpy(std::size_t count, float a, const float* x, float* y, cudaStream_t stream);

/// An H100 has 132 multiprocessors that each do 64 integer multiply-adds a cycle, so this many
/// steps take it about as long as PCIe 5 takes to deliver the elements.
inline constexpr int heavy_steps = 600;
inline constexpr std::uint32_t heavy_multiplier = 25173;
inline constexpr std::uint32_t heavy_increment = 13849;

/// y = the state of a linear congruential generator, `heavy_steps` steps after the state x.
void launch_heavy(std::size_t count, const std::uint16_t* x, std::uint16_t* y, cudaStream_t stream);

inline constexpr std::size_t gather_row_width = 128;

/// Row i of `rows` = row `picks[i]` of `table`.
void launch_gather(std::size_t count, const float* table, const std::uint64_t* picks, float* rows,
                   cudaStream_t stream);

inline constexpr std::uint32_t reread_passes = 8;

/// Far apart, so that nothing is read twice in a short time, and a whole number of cache lines.
constexpr std::size_t reread_distance(std::size_t total) {
  return total / reread_passes / 32 * 32;
}

/// y[i] = the sum over the passes k of (k + 1) * x[(begin + i + k * distance) % total].
void launch_reread(std::size_t begin, std::size_t count, std::size_t total, const std::uint32_t* x,
                   std::uint32_t* y, cudaStream_t stream);

/// *total = the sum of x. As in CUB, a null `scratch` only sets `scratch_bytes`.
[[nodiscard]] cudaError_t launch_sum(void* scratch, std::size_t& scratch_bytes, std::size_t count,
                                     const std::uint32_t* x, std::uint64_t* total,
                                     cudaStream_t stream);

}  // namespace xferkit::workloads
