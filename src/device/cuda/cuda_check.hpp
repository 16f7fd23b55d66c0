#pragma once

#include <cuda_runtime_api.h>

#include "device/driver/driver.hpp"

namespace xferkit::detail {

/// Clears CUDA's pending error and throws it as an `error`.
inline void check_cuda(cudaError_t status, const char* call) {
  if (status != cudaSuccess) throw_cuda_error(status, call);
}

/// For clean-up, which may run after CUDA has unloaded: leaves no error pending.
inline void ignore_cuda(cudaError_t status) noexcept {
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
}

}  // namespace xferkit::detail
