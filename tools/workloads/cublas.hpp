#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

struct cublasContext;

namespace xferkit::workloads {

inline constexpr std::size_t gemm_order = 32;
inline constexpr std::size_t gemm_elements = gemm_order * gemm_order;

/// cuBLAS is large and only one workload needs it, so it is loaded on first use and not linked.
[[nodiscard]] bool can_load_cublas();
/// Throws `errc::unsupported`, with the loader's reason, unless cuBLAS can be loaded.
void require_cublas();

/// A cuBLAS handle, made on the current device by the first `launch`.
class batched_gemm {
 public:
  /// c = a b, for `count` row-major matrices of `gemm_order` rows and columns. The handle stays
  /// bound to the stream until another is given. Throws `error` if a call fails.
  void launch(std::size_t count, const float* a, const float* b, float* c, cudaStream_t stream);

 private:
  std::shared_ptr<cublasContext> handle_;
  cudaStream_t stream_ = nullptr;
};

}  // namespace xferkit::workloads
