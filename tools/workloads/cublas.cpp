#include "workloads/cublas.hpp"

#include <xferkit/error.hpp>

#include <dlfcn.h>

#include <climits>
#include <string>

namespace xferkit::workloads {
namespace {

/// The part of cuBLAS's C interface that is used, with its enumerations as `int`.
struct cublas_library {
  static constexpr int success = 0;
  static constexpr int no_transpose = 0;

  int (*create)(cublasContext**) = nullptr;
  int (*destroy)(cublasContext*) = nullptr;
  int (*set_stream)(cublasContext*, cudaStream_t) = nullptr;
  const char* (*status_name)(int) = nullptr;
  int (*multiply)(cublasContext*, int transpose_a, int transpose_b, int m, int n, int k,
                  const float* alpha, const float* a, int lda, long long stride_a, const float* b,
                  int ldb, long long stride_b, const float* beta, float* c, int ldc,
                  long long stride_c, int count) = nullptr;
  std::string failure;  ///< Empty if all of them were found.
};

cublas_library load_cublas() {
  cublas_library loaded;
  const std::string name = "libcublas.so." + std::to_string(CUDART_VERSION / 1000);
  void* file = nullptr;
  for (const char* folder : {XFERKIT_CUDA_LIBRARY_DIR "/", "/usr/local/cuda/lib64/", ""}) {
    if (file == nullptr) file = dlopen((folder + name).c_str(), RTLD_LAZY);
  }
  if (file == nullptr) {
    loaded.failure = dlerror();
    return loaded;
  }
  const auto find = [&](auto*& function, const char* symbol) {
    function = reinterpret_cast<decltype(+function)>(dlsym(file, symbol));
    if (function == nullptr) loaded.failure = name + " has no " + symbol;
  };
  find(loaded.create, "cublasCreate_v2");
  find(loaded.destroy, "cublasDestroy_v2");
  find(loaded.set_stream, "cublasSetStream_v2");
  find(loaded.status_name, "cublasGetStatusName");
  find(loaded.multiply, "cublasSgemmStridedBatched");
  return loaded;
}

const cublas_library& cublas() {
  static const cublas_library loaded = load_cublas();
  return loaded;
}

void check_cublas(int status, const char* call) {
  if (status == cublas_library::success) return;
  throw error(errc::device_failure, std::string(call) + ": " + cublas().status_name(status));
}

}  // namespace

bool can_load_cublas() {
  return cublas().failure.empty();
}

void require_cublas() {
  if (!can_load_cublas()) throw error(errc::unsupported, "gemm needs cuBLAS: " + cublas().failure);
}

void batched_gemm::launch(std::size_t count, const float* a, const float* b, float* c,
                          cudaStream_t stream) {
  if (count > INT_MAX) throw error(errc::unsupported, "cuBLAS takes at most 2^31 - 1 matrices");
  if (!handle_) {
    require_cublas();
    cublasContext* created = nullptr;
    check_cublas(cublas().create(&created), "cublasCreate");
    handle_.reset(created, cublas().destroy);
  }
  if (stream != stream_) {
    check_cublas(cublas().set_stream(handle_.get(), stream), "cublasSetStream");
    stream_ = stream;
  }
  constexpr int n = gemm_order;
  constexpr int stride = gemm_elements;
  constexpr int as_is = cublas_library::no_transpose;
  const float one = 1;
  const float zero = 0;
  // cuBLAS is column-major, so it sees the transposes, whose product is taken the other way round.
  check_cublas(cublas().multiply(handle_.get(), as_is, as_is, n, n, n, &one, b, n, stride, a, n,
                                 stride, &zero, c, n, stride, static_cast<int>(count)),
               "cublasSgemmStridedBatched");
}

}  // namespace xferkit::workloads
