// Split buffers let transfers overlap the kernel. tune finds the best plan, and run follows it.

#include <xferkit/xferkit.hpp>

#include <iostream>
#include <numeric>
#include <vector>

namespace xk = xferkit;

__global__ void saxpy_kernel(std::size_t n, float a, const float* x, float* y) {
  const std::size_t i = blockIdx.x * std::size_t{blockDim.x} + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

int main() try {
  const float a = 2;
  std::vector<float> x(1 << 24);
  std::vector<float> y(x.size(), 1);
  std::iota(x.begin(), x.end(), 0.0F);

  // [saxpy]
  xk::context gpu;  // the current CUDA device

  auto saxpy = xk::job("saxpy", x.size(), xk::in(x).split(), xk::inout(y).split())
                   .gpu([a](xk::chunk c, const float* x, float* y) {
                     saxpy_kernel<<<(c.size + 255) / 256, 256, 0, c.stream>>>(c.size, a, x, y);
                   });

  std::cout << gpu.tune(saxpy);  // times the likely plans and checks their results; y is unchanged
  gpu.run(saxpy);                // once, by the winner
  // [saxpy]

  for (std::size_t i = 0; i < x.size(); ++i) {
    if (y[i] != a * x[i] + 1) return 1;
  }
} catch (const xk::error& failure) {
  std::cerr << failure.what() << '\n';
  return failure.code() == xk::errc::no_device ? 77 : 1;
}
