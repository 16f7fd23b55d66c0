#pragma once

// The workloads' kernels, as plain CUDA that knows nothing of xferkit. Each function queues its
// work on `stream`; counts are never 0, and pointers are to device, mapped or managed memory.
// Unless a status is returned, a failed launch is left as CUDA's pending error.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>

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

inline constexpr std::size_t stencil_width = 1024;

/// y = the mean of the four neighbours in x, on `count` of a grid's `total` rows. Both point at row
/// `begin`. A neighbour outside the grid is replaced by the cell itself.
void launch_stencil(std::size_t begin, std::size_t count, std::size_t total, const float* x,
                    float* y, cudaStream_t stream);

/// y = A x, for `rows` rows of a matrix in compressed sparse row form. `values` and `columns` point
/// at entry `offsets[0]`, which is `first`. A row's result does not depend on the other rows.
void launch_spmv(std::size_t rows, std::size_t first, const float* values,
                 const std::uint32_t* columns, const std::uint64_t* offsets, const float* x,
                 float* y, cudaStream_t stream);

/// Sorts 32-bit values into bins by some of their bits.
struct binning {
  unsigned shift;
  unsigned bins;  ///< A power of two.
};
inline constexpr binning histogram_binning{22, 1024};
inline constexpr binning labels_binning{0, 256};

/// Adds 1 to `counts[(x[i] >> shift) % bins]` for each i, with atomics.
void launch_histogram(std::size_t count, binning rule, const std::uint32_t* x,
                      std::uint64_t* counts, cudaStream_t stream);

inline constexpr std::uint32_t filter_limit = 1U << 30U;

/// `kept` = the elements of x below `filter_limit`, in order. Scratch is as for `launch_sum`.
[[nodiscard]] cudaError_t launch_filter(void* scratch, std::size_t& scratch_bytes,
                                        std::size_t count, const std::uint32_t* x,
                                        std::uint32_t* kept, unsigned long long* kept_count,
                                        cudaStream_t stream);

/// Gives that many bytes of device memory, which last until the queued work has ended.
using scratch_lender = std::function<void*(std::size_t bytes)>;

/// `sorted` = the keys in ascending order. Borrows scratch once. Throws if a call fails.
void launch_sort(const scratch_lender& lend, std::size_t count, const std::uint32_t* keys,
                 std::uint32_t* sorted, cudaStream_t stream);

}  // namespace xferkit::workloads
