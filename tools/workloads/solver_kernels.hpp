#pragma once

// The solver's kernels, under the rules of kernels.hpp.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace xferkit::workloads {

struct alignas(8) matrix_entry {
  float value;
  std::uint32_t column;
};

/// y = A x, for `rows` rows. `entries` points at entry `starts[0]`, which is `first`.
void launch_product(std::size_t rows, std::size_t first, const matrix_entry* entries,
                    const std::uint32_t* starts, const float* x, float* y, cudaStream_t stream);

/// Adds the sum of a * b to `*total`.
void launch_dot(std::size_t count, const float* a, const float* b, double* total,
                cudaStream_t stream);

/// y = a x + b y
void launch_combine(std::size_t count, float a, const float* x, float b, float* y,
                    cudaStream_t stream);

}  // namespace xferkit::workloads
