#pragma once

// Thrust and CUB in a job's function: `thrust_policy` and `run_cub`. Include the algorithms' own
// headers as usual.

#include <xferkit/chunk.hpp>
#include <xferkit/detail/run_cub.hpp>

#include <thrust/system/cuda/execution_policy.h>

#include <cstddef>

namespace xferkit {
namespace detail {

/// Scratch memory outlives the work that is queued on it, so giving it back needs no wait.
struct scratch_allocator {
  using value_type = char;

  chunk owner;

  [[nodiscard]] char* allocate(std::size_t bytes) const { return owner.scratch<char>(bytes); }
  void deallocate(char* /*data*/, std::size_t /*bytes*/) const noexcept {}
};

}  // namespace detail

/// A Thrust execution policy that works on `c.stream` without waiting for it, and takes temporary
/// storage from `c.scratch`, so that chunks overlap. It is valid until the job's function returns.
///
///     thrust::sort(xferkit::thrust_policy(c), keys, keys + c.size);
///
/// An algorithm whose return value depends on the data, such as `reduce` or `copy_if`, still has to
/// wait. Its CUB counterpart leaves that value on the device: see `run_cub`.
[[nodiscard]] inline auto thrust_policy(const chunk& c) {
  return thrust::cuda::par_nosync(detail::scratch_allocator{c}).on(c.stream);
}

}  // namespace xferkit
