// Thrust and CUB in a job's function, without cudaMalloc and without waiting for the GPU.

#include <xferkit/thrust.cuh>

#include <thrust/transform.h>
#include <cub/device/device_select.cuh>

#include <numeric>
#include <vector>

#include "example.hpp"

struct scramble {
  __host__ __device__ unsigned operator()(unsigned value) const { return value * 2654435761U; }
};

struct is_rare {
  __host__ __device__ bool operator()(unsigned value) const { return value < 1U << 26U; }
};

bool example(xk::context& gpu) {
  std::vector<unsigned> x(1 << 22);
  std::iota(x.begin(), x.end(), 0U);
  std::vector<unsigned> rare(x.size());
  std::size_t found = 0;

  // [select]
  auto select = xk::job("select", x.size(), xk::in(x).split(), xk::append(rare, found).at_most(1));
  select.gpu([](xk::chunk c, const unsigned* x, xk::appender<unsigned> rare) {
    unsigned* hashes = c.scratch<unsigned>(c.size);
    thrust::transform(xk::thrust_policy(c), x, x + c.size, hashes, scramble{});
    xk::run_cub(c, [&](void* storage, std::size_t& bytes) {
      return cub::DeviceSelect::If(storage, bytes, hashes, rare.data, rare.count,
                                   static_cast<int>(c.size), is_rare{}, c.stream);
    });
  });
  // [select]
  gpu.run(select);
  rare.resize(found);

  std::vector<unsigned> expected;
  for (const unsigned value : x) {
    if (is_rare{}(scramble{}(value))) expected.push_back(scramble{}(value));
  }
  return rare == expected;
}

int main(int argc, char** argv) {
  return example_main(argc, argv, example);
}
