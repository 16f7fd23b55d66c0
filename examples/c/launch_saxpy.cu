// The kernel of saxpy.c and saxpy.f90: the only part of them that nvcc compiles.

#include <cstddef>

namespace {

__global__ void saxpy_kernel(std::size_t n, float a, const float* x, float* y) {
  const std::size_t i = blockIdx.x * std::size_t{blockDim.x} + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

}  // namespace

// [launch]
extern "C" int launch_saxpy(size_t n, float a, const float* x, float* y, cudaStream_t stream) {
  saxpy_kernel<<<(n + 255) / 256, 256, 0, stream>>>(n, a, x, y);
  return cudaGetLastError();
}
// [launch]
