// The heat equation on a square plate with cold edges. The temperatures stay on the GPU, and each
// time step sends back one number: how many points are still hot.

#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "example.hpp"

constexpr std::ptrdiff_t n = 65;  // points along a side, edges included
constexpr double rate = 0.2;      // diffusivity * dt / dx^2
constexpr double hot_above = 0.75;

__host__ __device__ double next_temperature(const double* u, std::size_t i) {
  const double* at = u + i;
  if (i % n == 0 || i % n == n - 1) return *at;
  return *at + rate * (at[-n] + at[n] + at[-1] + at[1] - 4 * *at);
}

__global__ void step_kernel(std::size_t points, const double* u, double* next, unsigned* hot) {
  const std::size_t i = thread_index();
  if (i >= points) return;
  next[i] = next_temperature(u, i);
  if (next[i] > hot_above) atomicAdd(hot, 1U);
}

// An item is an inner row. The top and bottom edges are ghosts: read, but never written.
xk::any_job time_step(const xk::kept<double>& u, xk::kept<double>& next, unsigned& hot) {
  // [stencil]
  auto step = xk::job("heat", n - 2, xk::in(u).split(n).halo(1).ghosts(1),
                      xk::out(next).split(n).ghosts(1), xk::reduce(hot, 0, std::plus<>()));
  // [stencil]
  step.gpu([](xk::chunk c, const double* u, double* next, unsigned* hot) {
    step_kernel<<<blocks_for(c.size * n), 256, 0, c.stream>>>(c.size * n, u, next, hot);
  });
  step.cpu([](xk::chunk c, const double* u, double* next, unsigned* hot) {
    for (std::size_t i = 0; i < c.size * n; ++i) {
      next[i] = next_temperature(u, i);
      if (next[i] > hot_above) ++*hot;
    }
  });
  return step;
}

bool example(xk::context& gpu) {
  const double angle = std::acos(-1.0) / (n - 1);
  std::vector<double> start;
  for (int row = 0; row < n; ++row) {
    for (int column = 0; column < n; ++column) {
      start.push_back(std::sin(angle * row) * std::sin(angle * column));
    }
  }
  std::vector<double> plate = start;
  int steps = 0;

  // [keep]
  xk::kept<double> u = gpu.keep(plate);  // two device copies of one host array
  xk::kept<double> next = gpu.keep(plate);
  for (unsigned hot = 1; hot > 0; ++steps) {
    gpu.run(time_step(u, next, hot));  // only hot travels
    std::swap(u, next);
  }
  u.fetch();  // into plate
  // [keep]
  std::cout << "The plate has cooled after " << steps << " steps.\n";

  // A product of sines keeps its shape, and shrinks by the same factor at every step.
  const double factor = 1 - 8 * rate * std::pow(std::sin(angle / 2), 2);
  for (std::size_t i = 0; i < plate.size(); ++i) {
    if (!(std::abs(plate[i] - start[i] * std::pow(factor, steps)) < 1e-10)) return false;
  }
  return steps == static_cast<int>(std::ceil(std::log(hot_above) / std::log(factor)));
}

int main(int argc, char** argv) {
  return example_main(argc, argv, example);
}
