#include "steps/kernels.hpp"

namespace xferkit::test::stepped {
namespace {

using word = std::uint32_t;
using offset = std::ptrdiff_t;

template <class Body>
__global__ void each_on_gpu(offset first, offset end, Body body) {
  const offset i = first + offset{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < end) body(i);
}

template <class Body>
void each(const chunk& c, offset margin, Body body) {
  const offset end = static_cast<offset>(c.size) + margin;
  if (c.stream == nullptr) {
    for (offset i = -margin; i < end; ++i) body(i);
  } else {
    const auto blocks = static_cast<unsigned>((end + margin + 255) / 256);
    each_on_gpu<<<blocks, 256, 0, c.stream>>>(-margin, end, body);
  }
}

__host__ __device__ word stir(word hash, word value) {
  hash = (hash ^ value) * 2654435761U;
  return hash ^ hash >> 15U;
}

__host__ __device__ word stir_halo(word hash, const chunk& c, const row_shape& shape,
                                   const word* rows, offset i) {
  const std::size_t item = c.begin + static_cast<std::size_t>(i);
  const std::size_t behind = shape.ghosts_before + item;
  const std::size_t ahead = shape.ghosts_after + c.total - 1 - item;
  const auto width = static_cast<offset>(shape.per_item);
  const offset first = i - static_cast<offset>(behind < shape.before ? behind : shape.before);
  const offset last = i + static_cast<offset>(ahead < shape.after ? ahead : shape.after);
  for (offset at = first * width; at < (last + 1) * width; ++at) hash = stir(hash, rows[at]);
  return hash;
}

__host__ __device__ void fill_row(word* rows, const row_shape& shape, offset i, word hash,
                                  offset from = 0) {
  const auto width = static_cast<offset>(shape.per_item);
  for (offset k = from; k < width; ++k) rows[i * width + k] = hash + static_cast<word>(k);
}

__host__ __device__ void add_to(word* sum, word value) {
#ifdef __CUDA_ARCH__
  atomicAdd(sum, value);
#else
  *sum += value;
#endif
}

}  // namespace

void blend(chunk c, row_shape shape, stepping<word> u) {
  each(c, 0, [=] __host__ __device__(offset i) {
    fill_row(u.next, shape, i, stir_halo(static_cast<word>(c.step), c, shape, u.now, i));
  });
}

void copy_rows(chunk c, row_shape shape, const word* from, word* to) {
  each(c, 0, [=] __host__ __device__(offset i) {
    for (std::size_t at = i * shape.per_item; at < (i + 1) * shape.per_item; ++at)
      to[at] = from[at];
  });
}

void mix(chunk c, const mixture& all) {
  const mixture m = all;
  each(c, 1, [=] __host__ __device__(offset i) {
    m.work[i] = stir(static_cast<word>(c.step), static_cast<word>(c.begin) + static_cast<word>(i));
  });
  each(c, 0, [=] __host__ __device__(offset i) {
    word hash = stir(stir(m.work[i - 1], m.work[i + 1]), m.table[c.step % 2]);
    hash = stir_halo(hash, c, m.first_shape, m.first.now, i);
    hash = stir_halo(hash, c, m.second_shape, m.second.now, i);
    hash = stir_halo(hash, c, m.input_shape, m.input, i);
    hash = stir_halo(hash, c, m.copy_shape, m.copy, i);
    for (word k = m.starts[i]; k < m.starts[i + 1]; ++k) hash = stir(hash, m.lists[k]);
    hash = stir(hash, m.history[i]);
    fill_row(m.first.next, m.first_shape, i, hash, m.first_shape.per_item > 1 ? 1 : 0);
    fill_row(m.second.next, m.second_shape, i, ~hash);
    m.history[i] = hash * 3;
    m.latest[i] = hash * 5;
    add_to(&m.sums[0], hash);
    add_to(&m.sums[1], 1);
  });
  each(c, 0, [=] __host__ __device__(offset i) { fill_row(m.copy, m.copy_shape, i, 0); });
}

}  // namespace xferkit::test::stepped
