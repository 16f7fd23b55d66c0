#pragma once

#include "device/cuda/cuda_check.hpp"

namespace xferkit::detail {

/// Asking about a kernel loads it. False if this GPU cannot run it.
template <class Kernel>
[[nodiscard]] bool load_kernel(Kernel* kernel) {
  cudaFuncAttributes ignored{};
  const cudaError_t status = cudaFuncGetAttributes(&ignored, kernel);
  ignore_cuda(status);
  return status == cudaSuccess;
}

}  // namespace xferkit::detail
