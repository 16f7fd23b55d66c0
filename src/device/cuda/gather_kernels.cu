#include "device/cuda/gather_kernels.hpp"

#include <algorithm>

#include "device/cuda/load_kernel.cuh"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

constexpr unsigned gather_threads = 256;
constexpr unsigned vector_bytes = sizeof(uint4);

/// The widest word, up to a vector, that divides all that was or-ed into `sizes`.
__host__ __device__ unsigned word_dividing(std::size_t sizes) {
  const auto low = static_cast<unsigned>(sizes | vector_bytes);
  return low & (0U - low);
}

/// A `box_position` for a kernel. Narrow numbers divide faster there.
template <class Number, std::size_t MostAxes>
struct kernel_box {
  explicit kernel_box(const box_position& from)
      : base(reinterpret_cast<char*>(from.box.base)),
        offset(from.offset),
        run(static_cast<Number>(from.box.run)),
        rank(static_cast<unsigned>(from.box.axes.size())) {
    for (unsigned i = 0; i < rank; ++i) {
      extents[i] = static_cast<Number>(from.box.axes[i].extent);
      strides[i] = static_cast<std::ptrdiff_t>(from.box.axes[i].stride);
    }
  }

  [[nodiscard]] __device__ char* at(std::size_t done) const {
    if (rank == 0) return base + offset + done;
    const auto position = static_cast<Number>(offset + done);
    Number index = position / run;
    char* found = base + (position - index * run);
    for (unsigned i = 0; i + 1 < rank; ++i) {
      const Number outer = index / extents[i];
      found += static_cast<std::ptrdiff_t>(index - outer * extents[i]) * strides[i];
      index = outer;
    }
    return found + static_cast<std::ptrdiff_t>(index) * strides[rank - 1];
  }
  [[nodiscard]] __device__ bool takes_vectors() const {
    return rank == 0 && reinterpret_cast<std::size_t>(base + offset) % vector_bytes == 0;
  }

  char* base;
  std::size_t offset;
  Number run;
  unsigned rank;
  Number extents[MostAxes] = {};
  std::ptrdiff_t strides[MostAxes] = {};
};

template <class Box>
struct box_pair {
  Box to;
  Box from;
  std::size_t bytes;
  unsigned word;
};
constexpr std::size_t few = 8;
using few_axes = box_pair<kernel_box<unsigned, few>>;
using any_axes = box_pair<kernel_box<std::size_t, axis_list::most>>;

template <class Word, class Pair>
__device__ void copy_vector(const Pair& pair, std::size_t at) {
  constexpr unsigned count = vector_bytes / sizeof(Word);
  union {
    uint4 whole;
    Word words[count];
  } held;
  const bool full = pair.bytes - at >= vector_bytes;
  const auto is_inside = [&](unsigned i) { return at + i * sizeof(Word) < pair.bytes; };
  if (full && pair.from.takes_vectors()) {
    held.whole = *reinterpret_cast<const uint4*>(pair.from.at(at));
  } else {
#pragma unroll
    for (unsigned i = 0; i < count; ++i) {
      if (is_inside(i))
        held.words[i] = *reinterpret_cast<const Word*>(pair.from.at(at + i * sizeof(Word)));
    }
  }
  if (full && pair.to.takes_vectors()) {
    *reinterpret_cast<uint4*>(pair.to.at(at)) = held.whole;
  } else {
#pragma unroll
    for (unsigned i = 0; i < count; ++i) {
      if (is_inside(i)) *reinterpret_cast<Word*>(pair.to.at(at + i * sizeof(Word))) = held.words[i];
    }
  }
}

// Neighbouring threads take neighbouring vectors of the sequence, so a dense side crosses the link
// in full packets, however short the other side's runs are.
template <class Pair>
__global__ void copy_between_boxes(const __grid_constant__ Pair pair) {
  const std::size_t step = std::size_t{gridDim.x} * gather_threads * vector_bytes;
  for (std::size_t at = (std::size_t{blockIdx.x} * gather_threads + threadIdx.x) * vector_bytes;
       at < pair.bytes; at += step) {
    switch (pair.word) {
      case 16: copy_vector<uint4>(pair, at); break;
      case 8: copy_vector<unsigned long long>(pair, at); break;
      case 4: copy_vector<unsigned>(pair, at); break;
      case 2: copy_vector<unsigned short>(pair, at); break;
      default: copy_vector<unsigned char>(pair, at);
    }
  }
}

template <std::size_t Count>
struct piece_list {
  piece_copy copies[Count];
};

template <class Word>
__device__ void copy_words(const piece_copy& piece) {
  for (std::size_t i = threadIdx.x; i < piece.bytes / sizeof(Word); i += gather_threads)
    reinterpret_cast<Word*>(piece.to)[i] = reinterpret_cast<const Word*>(piece.from)[i];
}

template <std::size_t Count>
__global__ void copy_each_piece(const __grid_constant__ piece_list<Count> list) {
  const piece_copy mine = list.copies[blockIdx.x];
  switch (word_dividing(reinterpret_cast<std::size_t>(mine.to) |
                        reinterpret_cast<std::size_t>(mine.from) | mine.bytes)) {
    case 16: return copy_words<uint4>(mine);
    case 8: return copy_words<unsigned long long>(mine);
    case 4: return copy_words<unsigned>(mine);
    case 2: return copy_words<unsigned short>(mine);
    default: return copy_words<unsigned char>(mine);
  }
}

template <std::size_t Count>
void launch_list(CUfunction kernel, const std::vector<piece_copy>& pieces, step_sink& sink) {
  piece_list<Count> list;
  std::copy(pieces.begin(), pieces.end(), list.copies);
  sink.add(kernel_launch{kernel, static_cast<unsigned>(pieces.size()), gather_threads, &list});
}

template <class Pair>
void launch_boxes(CUfunction kernel, const box_copy& step, unsigned word, step_sink& sink) {
  using box = decltype(Pair::to);
  Pair pair{box(step.to), box(step.from), step.bytes, word};
  const std::size_t blocks = divide_up(step.bytes, std::size_t{gather_threads} * vector_bytes);
  sink.add(kernel_launch{kernel, static_cast<unsigned>(std::min<std::size_t>(blocks, 1U << 16)),
                         gather_threads, &pair});
}

}  // namespace

gather_kernels::gather_kernels()
    : few_axes_(load_kernel(copy_between_boxes<few_axes>)),
      any_axes_(load_kernel(copy_between_boxes<any_axes>)),
      short_list_(load_kernel(copy_each_piece<few_piece_copies>)),
      long_list_(load_kernel(copy_each_piece<most_piece_copies>)) {}

void gather_kernels::launch(const box_copy& step, step_sink& sink) const {
  std::size_t sizes = step.bytes;
  std::size_t largest = 0;
  std::size_t rank = 0;
  for (const box_position* side : {&step.to, &step.from}) {
    const strided_box& box = side->box;
    sizes |= address_of(box.base) | side->offset;
    if (box.axes.empty()) continue;
    sizes |= box.run;
    largest |= (side->offset + step.bytes) | box.run;
    rank = std::max(rank, box.axes.size());
    for (const axis& each : box.axes) {
      sizes |= each.stride;
      if (&each + 1 != box.axes.end()) largest |= each.extent;
    }
  }
  largest >> 32 == 0 && rank <= few
      ? launch_boxes<few_axes>(few_axes_, step, word_dividing(sizes), sink)
      : launch_boxes<any_axes>(any_axes_, step, word_dividing(sizes), sink);
}

void gather_kernels::launch(const piece_copies& step, step_sink& sink) const {
  step.pieces.size() <= few_piece_copies
      ? launch_list<few_piece_copies>(short_list_, step.pieces, sink)
      : launch_list<most_piece_copies>(long_list_, step.pieces, sink);
}

}  // namespace xferkit::detail
