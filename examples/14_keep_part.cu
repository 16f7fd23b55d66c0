// The largest eigenvalue of a matrix, by multiplying a vector with it again and again. Each round
// needs the whole result of the last, so the matrix is read every time. What fits stays on the GPU.

#include <algorithm>
#include <cmath>
#include <vector>

#include "example.hpp"

constexpr std::size_t n = 1024;

__host__ __device__ float row_times(const float* row, const float* x) {
  float sum = 0;
  for (std::size_t k = 0; k < n; ++k) sum += row[k] * x[k];
  return sum;
}

__global__ void product_kernel(std::size_t rows, const float* a, const float* x, float* y) {
  if (thread_index() < rows) y[thread_index()] = row_times(a + thread_index() * n, x);
}

bool example(xk::context& gpu) {
  std::vector<float> matrix(n * n);
  for (std::size_t i = 0; i < n * n; ++i) matrix[i] = static_cast<float>((i / n + i % n) % 4);
  std::vector<float> x(n);
  std::vector<float> y(n);
  x[0] = 1;

  // [keep]
  // Without a size, it keeps as much as the device budget allows.
  const xk::kept_part<float> a = gpu.keep_part(matrix, 3 << 20);
  auto product = xk::job("product", n, xk::in(a).split(n), xk::in(x), xk::out(y).split());
  // [keep]
  product.gpu([](xk::chunk c, const float* rows, const float* x, float* y) {
    product_kernel<<<blocks_for(c.size), 256, 0, c.stream>>>(c.size, rows, x, y);
  });
  product.cpu([](xk::chunk c, const float* rows, const float* x, float* y) {
    for (std::size_t i = 0; i < c.size; ++i) y[i] = row_times(rows + i * n, x);
  });

  float largest = 0;
  // [loop]
  for (int round = 0; round < 20; ++round) {
    gpu.run(product);  // a quarter of the matrix travels
    largest = *std::max_element(y.begin(), y.end());
    for (std::size_t i = 0; i < n; ++i) x[i] = y[i] / largest;
  }
  // [loop]

  // Every row adds up to the same, and that sum is the largest eigenvalue.
  return std::abs(largest - 1.5F * n) < 0.1F;
}

int main(int argc, char** argv) {
  return example_main(argc, argv, example);
}
