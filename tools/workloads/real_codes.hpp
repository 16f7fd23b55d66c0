#pragma once

// The kernels of the workloads that behave like real codes, under the rules of kernels.hpp.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace xferkit::workloads {

inline constexpr std::size_t column_inputs = 32;
inline constexpr std::size_t column_outputs = 20;
inline constexpr std::size_t column_levels = 16;
inline constexpr std::size_t block_columns = 32;
/// A block of a field holds its columns level by level.
inline constexpr std::size_t block_cells = column_levels * block_columns;
/// Each level's steps depend on each other, so a launch takes most of a millisecond for one block
/// or for a thousand.
inline constexpr int level_steps = 16384;
inline constexpr std::uint32_t level_multiplier = 1664525;
inline constexpr std::uint32_t level_increment = 1013904223;

struct column_fields {
  const std::uint32_t* in[column_inputs];  // NOLINT(modernize-avoid-c-arrays): for a kernel
  std::uint32_t* out[column_outputs];      // NOLINT(modernize-avoid-c-arrays)
};

/// A thread walks down each column with a flux that starts at 0. At each level it adds (f + 1)
/// times input f, takes `level_steps` steps of a linear congruential generator, and sets output f
/// to the flux plus input f.
void launch_columns(std::size_t blocks, const column_fields& fields, cudaStream_t stream);

inline constexpr std::size_t slab_radius = 4;

/// Slices of a volume, which lie between `first` and `last`, counted from a pointer's slice.
struct slice_range {
  std::ptrdiff_t first;
  std::ptrdiff_t last;
};

/// Each `wanted` slice of y = the sum of the slices of x up to `slab_radius` away, with the weights
/// 1, 2, 3 and so on. Slices outside the `volume` count as 0.
void launch_blur(slice_range wanted, slice_range volume, std::size_t width, const std::uint32_t* x,
                 std::uint32_t* y, cudaStream_t stream);

/// y = x with its low byte folded onto the rest, again and again until it fits a byte. After each
/// pass the host waits to read `*unsettled`, a word of device memory.
[[nodiscard]] cudaError_t run_settle(std::size_t count, const std::uint32_t* x, std::uint32_t* y,
                                     unsigned* unsettled, cudaStream_t stream);

}  // namespace xferkit::workloads
