// An existing kernel, unchanged. The job replaces its cudaMalloc, cudaMemcpy and cudaFree calls.

#include <numeric>
#include <vector>

#include "example.hpp"

__global__ void transpose_kernel(std::size_t n, const float* a, float* t) {
  const std::size_t i = thread_index();
  if (i < n * n) t[i] = a[i % n * n + i / n];
}

bool example(xk::context& gpu) {
  const std::size_t n = 1000;
  std::vector<float> a(n * n);
  std::vector<float> t(n * n);
  std::iota(a.begin(), a.end(), 0.0F);

  // [whole]
  auto transpose = xk::job("transpose", n * n, xk::in(a), xk::out(t))
                       .gpu([n](xk::chunk c, const float* a, float* t) {
                         transpose_kernel<<<blocks_for(c.size), 256, 0, c.stream>>>(n, a, t);
                       });
  gpu.run(transpose);  // returns when t holds the result
  // [whole]

  for (std::size_t i = 0; i < n * n; ++i) {
    if (t[i % n * n + i / n] != a[i]) return false;
  }
  return true;
}

int main(int argc, char** argv) {
  return example_main(argc, argv, example);
}
