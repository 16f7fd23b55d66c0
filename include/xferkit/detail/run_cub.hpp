#pragma once

// The part of <xferkit/thrust.cuh> that needs neither Thrust nor nvcc.

#include <xferkit/chunk.hpp>
#include <xferkit/export.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <type_traits>

namespace xferkit {
namespace detail {

/// Clears CUDA's pending error and throws it as an `error`.
[[noreturn]] XFERKIT_EXPORT void throw_cuda_error(int number, const char* call);

}  // namespace detail

/// Runs a CUB device algorithm with temporary storage from `c.scratch`. `algorithm` is called
/// twice: with null storage to learn the size, then to queue the work. Throws `error` if it fails.
///
///     xferkit::run_cub(c, [&](void* storage, std::size_t& bytes) {
///       return cub::DeviceReduce::Sum(storage, bytes, x, total, c.size, c.stream);
///     });
template <class Algorithm>
void run_cub(const chunk& c, Algorithm&& algorithm) {
  static_assert(std::is_invocable_r_v<cudaError_t, Algorithm&, void*, std::size_t&>,
                "the algorithm takes (void* storage, std::size_t& bytes) and returns a status");
  std::size_t bytes = 0;
  cudaError_t status = algorithm(static_cast<void*>(nullptr), bytes);
  if (status == cudaSuccess) {
    status = algorithm(static_cast<void*>(c.scratch<std::byte>(bytes)), bytes);
  }
  if (status != cudaSuccess) detail::throw_cuda_error(status, "the CUB algorithm");
}

}  // namespace xferkit
