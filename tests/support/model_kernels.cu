#include "support/model_kernels.hpp"

namespace xferkit::test::kernels {
namespace {

using index = std::ptrdiff_t;

template <class Body>
__global__ void one_thread_each(std::size_t count, Body body) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) body(i);
}

template <class Body>
void repeat(stream_t stream, std::size_t count, Body body) {
  if (stream == nullptr) {
    for (std::size_t i = 0; i < count; ++i) body(i);
  } else if (count != 0) {
    one_thread_each<<<(count + 255) / 256, 256, 0, stream>>>(count, body);
  }
}

/// The elements or rows that a chunk's item `i` may read, counted from the chunk's pointer.
struct readable {
  __host__ __device__ readable(const chunk& c, const reach& around, std::size_t i) {
    const std::size_t behind = around.ghosts_before + c.begin + i;
    const std::size_t ahead = around.ghosts_after + c.total - 1 - (c.begin + i);
    const auto before = static_cast<index>(behind < around.before ? behind : around.before);
    const auto after = static_cast<index>(ahead < around.after ? ahead : around.after);
    first = (static_cast<index>(i) - before) * static_cast<index>(around.per_item);
    last = (static_cast<index>(i) + after + 1) * static_cast<index>(around.per_item);
  }

  index first;
  index last;
};

}  // namespace

void hash_neighbours(chunk c, reach around, const word* x, const word* table,
                     std::size_t table_words, word* y) {
  repeat(c.stream, c.size, [=] __host__ __device__(std::size_t i) {
    const readable span(c, around, i);
    word hash = table_words == 0 ? 0 : table[0] + table[table_words - 1];
    for (index at = span.first; at < span.last; ++at) hash = 31 * hash + x[at];
    y[i] = hash;
  });
}

void hash_columns(chunk c, reach around, std::size_t width, pitched<const word> x,
                  pitched<word> y) {
  repeat(c.stream, c.size * width, [=] __host__ __device__(std::size_t cell) {
    const std::size_t i = cell / width;
    const readable span(c, around, i);
    word hash = 0;
    for (index at = span.first; at < span.last; ++at) hash = 31 * hash + x.row(at)[cell % width];
    y.row(static_cast<index>(i))[cell % width] += hash;
  });
}

void sum_rows(chunk c, const word* offsets, ragged<const word> values, ragged<std::uint8_t> marks,
              word* sums) {
  repeat(c.stream, c.size, [=] __host__ __device__(std::size_t i) {
    // A wrong `first` or `count` spoils the sum.
    word sum = (values.first ^ offsets[0]) | (values.count ^ (offsets[c.size] - offsets[0]));
    for (std::size_t at = offsets[i]; at < offsets[i + 1]; ++at) {
      const word value = values[at];
      marks[at] = static_cast<std::uint8_t>(value + c.begin + i);
      sum += value;
    }
    sums[i] = sum;
  });
}

void fold(chunk c, const word* x, linear_map* maps, std::size_t count, word* least) {
  repeat(c.stream, count, [=] __host__ __device__(std::size_t bin) {
    for (std::size_t i = (bin + count - c.begin % count) % count; i < c.size; i += count) {
      maps[bin] = maps[bin].then({x[i] | 1U, x[i] >> 7U});
    }
  });
  repeat(c.stream, c.size, [=] __host__ __device__(std::size_t i) {
    // nvcc needs the captures to be first used in the same order for the host and the device.
    word* const target = least;
    const word value = x[i];
#ifdef __CUDA_ARCH__
    atomicMin(target, value);
#else
    if (value < *target) *target = value;
#endif
  });
}

void expand(chunk c, word period, word most, bool in_order, const word* x, appender<word> results) {
  const std::size_t share = in_order ? c.size : 1;
  repeat(c.stream, c.size / share, [=] __host__ __device__(std::size_t thread) {
    for (std::size_t i = thread * share; i < (thread + 1) * share; ++i) {
      const word value = x[i];
      if (value % period > most) continue;
      for (word k = 0; k < value % period; ++k) results.push(value + k);
    }
  });
}

}  // namespace xferkit::test::kernels
