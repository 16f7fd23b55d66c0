// The kernel of steps.c.

#include <cstddef>

namespace {

__global__ void cooling_kernel(std::size_t n, const double* now, double* next) {
  const std::size_t i = blockIdx.x * std::size_t{blockDim.x} + threadIdx.x;
  if (i < n) next[i] = ((now - 1)[i] + 2 * now[i] + now[i + 1]) / 4;
}

}  // namespace

extern "C" int launch_cooling(size_t n, const double* now, double* next, cudaStream_t stream) {
  cooling_kernel<<<(n + 255) / 256, 256, 0, stream>>>(n, now, next);
  return cudaGetLastError();
}
