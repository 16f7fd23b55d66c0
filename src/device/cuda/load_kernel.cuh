#pragma once

#include <cuda.h>

#include "device/cuda/cuda_check.hpp"

namespace xferkit::detail {

/// Asking about a kernel loads it. Throws `error` if this GPU cannot run it.
template <class Kernel>
CUfunction load_kernel(Kernel* kernel) {
  cudaFuncAttributes ignored{};
  CUfunction function = nullptr;
  check_cuda(cudaFuncGetAttributes(&ignored, kernel), "cudaFuncGetAttributes");
  check_cuda(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(kernel)),
             "cudaGetFuncBySymbol");
  return function;
}

}  // namespace xferkit::detail
