// The heat equation on a square plate with cold edges, for many time steps in one call. The plate
// stays in ordinary memory, and may be far larger than the GPU's.

#include <cmath>
#include <vector>

#include "example.hpp"

constexpr std::ptrdiff_t n = 257;  // points along a side, edges included
constexpr double rate = 0.2;       // diffusivity * dt / dx^2

// [kernel]
__host__ __device__ void update(std::size_t i, const double* now, double* next) {
  if (i % n == 0 || i % n == n - 1) return;  // the side edges keep their values
  const double* at = now + i;
  next[i] = *at + rate * (at[-n] + at[n] + at[-1] + at[1] - 4 * *at);
}

__global__ void step_kernel(std::size_t points, const double* now, double* next) {
  if (thread_index() < points) update(thread_index(), now, next);
}
// [kernel]

bool example(xk::context& gpu) {
  const double angle = std::acos(-1.0) / (n - 1);
  std::vector<double> start;
  for (int row = 0; row < n; ++row) {
    for (int column = 0; column < n; ++column) {
      start.push_back(std::sin(angle * row) * std::sin(angle * column));
    }
  }
  std::vector<double> plate = start;

  // [job]
  auto heat = xk::job("heat", n - 2, xk::state(plate).split(n).halo(1).ghosts(1));
  heat.gpu([](xk::chunk c, xk::stepping<double> u) {
    step_kernel<<<blocks_for(c.size * n), 256, 0, c.stream>>>(c.size * n, u.now, u.next);
  });
  // [job]
  heat.cpu([](xk::chunk c, xk::stepping<double> u) {
    for (std::size_t i = 0; i < c.size * n; ++i) update(i, u.now, u.next);
  });

  // [progress]
  heat.progress([](std::size_t done, std::size_t steps) {
    std::cout << "step " << done << " of " << steps << '\n';
  });
  // [progress]
  // [run]
  gpu.run(heat.steps(200));  // returns when plate holds the result
  // [run]

  // A product of sines keeps its shape, and shrinks by the same factor at every step.
  const double factor = std::pow(1 - 8 * rate * std::pow(std::sin(angle / 2), 2), 200);
  for (std::size_t i = 0; i < plate.size(); ++i) {
    if (!(std::abs(plate[i] - start[i] * factor) < 1e-10)) return false;
  }
  return true;
}

int main(int argc, char** argv) {
  return example_main(argc, argv, example);
}
