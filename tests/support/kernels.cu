#include "support/kernels.hpp"

#include <algorithm>

namespace xferkit::test {
namespace kernels {
namespace {

template <class Body>
__global__ void each_index(std::size_t count, Body body) {
  const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride) {
    body(i);
  }
}

template <class Body>
void for_each(stream_t stream, std::size_t count, Body body) {
  if (stream == nullptr) {
    for (std::size_t i = 0; i < count; ++i) body(i);
    return;
  }
  const auto blocks = static_cast<unsigned>(std::min<std::size_t>((count + 255) / 256, 4096));
  each_index<<<blocks, 256, 0, stream>>>(count, body);
}

__host__ __device__ void add_to(counter* total, counter amount) {
#ifdef __CUDA_ARCH__
  atomicAdd(total, amount);
#else
  *total += amount;
#endif
}

// These two serve the largest arrays, and on the host nvcc calls a lambda through a pointer.
struct transforming {
  __host__ __device__ void operator()(std::size_t i) const {
    y[i] = 3 * x[i] + static_cast<word>(begin + i);
  }
  std::size_t begin;
  const word* x;
  word* y;
};

struct updating {
  __host__ __device__ void operator()(std::size_t i) const {
    y[i] = 5 * y[i] + x[i] + static_cast<word>(begin + i);
  }
  std::size_t begin;
  const word* x;
  word* y;
};

__global__ void sleep_for(unsigned microseconds) {
  for (unsigned i = 0; i < microseconds; ++i) __nanosleep(1000);
}

__global__ void spin_on(const volatile word* gate) {
  while (*gate == 0) __nanosleep(1000);
}

__global__ void fault() {
  __trap();
}

}  // namespace

void transform(chunk c, const word* x, word* y) {
  for_each(c.stream, c.size, transforming{c.begin, x, y});
}

void update(chunk c, const word* x, word* y) {
  for_each(c.stream, c.size, updating{c.begin, x, y});
}

void look_up(chunk c, const word* table, const word* x, word* y) {
  for_each(c.stream, c.size,
           [=] __host__ __device__(std::size_t i) { y[i] = table[x[i] % table_size]; });
}

void reverse(chunk c, const word* x, word* y) {
  for_each(c.stream, c.size, [=] __host__ __device__(std::size_t i) { y[i] = x[c.size - 1 - i]; });
}

void widen(chunk c, const std::uint8_t* x, double* y, std::uint16_t* z) {
  for_each(c.stream, c.size, [=] __host__ __device__(std::size_t i) {
    y[i] = x[3 * i] + 256 * x[3 * i + 1] + 65536 * x[3 * i + 2];
    for (std::size_t k = 0; k < 5; ++k) {
      z[5 * i + k] = static_cast<std::uint16_t>(x[3 * i + k % 3] + c.begin + i + k);
    }
  });
}

void tally(chunk c, const word* x, counter* sum, counter* histogram) {
  for_each(c.stream, c.size, [=] __host__ __device__(std::size_t i) {
    add_to(sum, x[i]);
    add_to(histogram + x[i] % bins, 1);
  });
}

void compose(chunk c, const word* x, linear_map* total) {
  for_each(c.stream, 1, [=] __host__ __device__(std::size_t /*only*/) {
    linear_map map = *total;
    for (std::size_t i = 0; i < c.size; ++i) map = map.then({x[i] | 1U, x[i] >> 7U});
    *total = map;
  });
}

void running_hash(chunk c, const word* x, word* y, word* state) {
  for_each(c.stream, 1, [=] __host__ __device__(std::size_t /*only*/) {
    word hash = *state;
    for (std::size_t i = 0; i < c.size; ++i) y[i] = hash = 31 * hash + x[i];
    *state = hash;
  });
}

void delay(stream_t stream, unsigned microseconds) {
  sleep_for<<<1, 1, 0, stream>>>(microseconds);
}

void wait_for_nonzero(stream_t stream, const word* gate) {
  spin_on<<<1, 1, 0, stream>>>(gate);
}

void trap(stream_t stream) {
  fault<<<1, 1, 0, stream>>>();
}

}  // namespace kernels

any_job transform_job(const word* x, word* y, std::size_t items) {
  return with_function(job("transform", items, in(x, items).split(), out(y, items).split()),
                       kernels::transform);
}

}  // namespace xferkit::test
