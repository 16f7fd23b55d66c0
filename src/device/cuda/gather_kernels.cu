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
  kernel_box() = default;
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

  char* base;
  std::size_t offset;
  Number run;
  unsigned rank;
  Number extents[MostAxes];
  std::ptrdiff_t strides[MostAxes];
};

template <class Box>
struct box_pair {
  Box to;
  Box from;
  std::size_t bytes;
  unsigned word;
  bool by_vectors;  ///< One side is dense, and the other's runs are short.
};
using few_axes = box_pair<kernel_box<unsigned, box_copy::usual_axes>>;
using any_axes = box_pair<kernel_box<std::size_t, axis_list::most>>;

template <class Pair, std::size_t Count>
struct box_list {
  Pair pairs[Count];
};
constexpr std::size_t most_boxes = most_piece_copies / box_copy::in_pieces;
static_assert(sizeof(few_axes) <= box_copy::in_pieces * sizeof(piece_copy));

// A dense side then crosses the link in full packets, however short the other side's runs are.
template <class Word, class Pair>
__device__ void copy_by_vectors(const Pair& pair, std::size_t thread, std::size_t threads) {
  constexpr unsigned count = vector_bytes / sizeof(Word);
  const bool gathers = pair.to.rank == 0;
  const auto& apart = gathers ? pair.from : pair.to;
  char* const dense = (gathers ? pair.to : pair.from).at(0);
  const std::size_t lead = reinterpret_cast<std::size_t>(dense) % vector_bytes;
  for (std::size_t start = thread * vector_bytes; start < lead + pair.bytes;
       start += threads * vector_bytes) {
    const std::size_t at = start - lead;  // Before the first byte, it wraps around.
    auto* const vector = reinterpret_cast<uint4*>(dense - lead + start);
    const bool full = start >= lead && pair.bytes - at >= vector_bytes;
    union {
      uint4 whole;
      Word words[count];
    } held;
    if (full && !gathers) held.whole = *vector;
#pragma unroll
    for (unsigned i = 0; i < count; ++i) {
      if (at + i * sizeof(Word) >= pair.bytes) continue;
      Word& far = *reinterpret_cast<Word*>(apart.at(at + i * sizeof(Word)));
      if (full) {
        gathers ? held.words[i] = far : far = held.words[i];
      } else {
        Word& near = reinterpret_cast<Word*>(vector)[i];
        gathers ? near = far : far = near;
      }
    }
    if (full && gathers) *vector = held.whole;
  }
}

template <class Word, class Pair>
__device__ void copy_pair(const Pair& pair) {
  const std::size_t thread = std::size_t{blockIdx.x} * gather_threads + threadIdx.x;
  const std::size_t threads = std::size_t{gridDim.x} * gather_threads;
  if (sizeof(Word) < vector_bytes && pair.by_vectors)
    return copy_by_vectors<Word>(pair, thread, threads);
  for (std::size_t at = thread * sizeof(Word); at < pair.bytes; at += threads * sizeof(Word))
    *reinterpret_cast<Word*>(pair.to.at(at)) = *reinterpret_cast<const Word*>(pair.from.at(at));
}

template <class Pair, std::size_t Count>
__global__ void copy_between_boxes(const __grid_constant__ box_list<Pair, Count> list) {
  const Pair& pair = list.pairs[Count == 1 ? 0 : blockIdx.y];
  switch (pair.word) {
    case 16: return copy_pair<uint4>(pair);
    case 8: return copy_pair<unsigned long long>(pair);
    case 4: return copy_pair<unsigned>(pair);
    case 2: return copy_pair<unsigned short>(pair);
    default: return copy_pair<unsigned char>(pair);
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

struct pinned_list {
  const piece_copy* copies;
};

template <class List>
__global__ void copy_each_piece(const __grid_constant__ List list) {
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
Pair pair_of(const box_copy& step) {
  constexpr std::size_t short_run = 64;
  std::size_t sizes = step.bytes;
  for (const box_position* side : {&step.to, &step.from}) {
    sizes |= address_of(side->box.base) | side->offset;
    for (const axis& each : side->box.axes) sizes |= side->box.run | each.stride;
  }
  const strided_box& to = step.to.box;
  const strided_box& from = step.from.box;
  using box = decltype(Pair::to);
  return {box(step.to), box(step.from), step.bytes, word_dividing(sizes),
          (to.axes.empty() && from.run < short_run) || (from.axes.empty() && to.run < short_run)};
}

template <class Pair, std::size_t Count>
void launch_boxes(CUfunction kernel, const std::vector<box_copy>& boxes, step_sink& sink) {
  constexpr std::size_t most_blocks = 1 << 14;
  box_list<Pair, Count> list;
  std::size_t longest = 0;
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    list.pairs[i] = pair_of<Pair>(boxes[i]);
    longest = std::max(longest, boxes[i].bytes);
  }
  const std::size_t blocks = std::min(
      divide_up(longest, std::size_t{gather_threads} * vector_bytes), most_blocks / boxes.size());
  sink.add(kernel_launch{kernel, static_cast<unsigned>(blocks), gather_threads, &list,
                         static_cast<unsigned>(boxes.size())});
}

}  // namespace

gather_kernels::gather_kernels()
    : one_box_(load_kernel(copy_between_boxes<few_axes, 1>)),
      many_boxes_(load_kernel(copy_between_boxes<few_axes, most_boxes>)),
      any_axes_(load_kernel(copy_between_boxes<any_axes, 1>)),
      short_list_(load_kernel(copy_each_piece<piece_list<few_piece_copies>>)),
      long_list_(load_kernel(copy_each_piece<piece_list<most_piece_copies>>)),
      pinned_list_(load_kernel(copy_each_piece<pinned_list>)) {}

void gather_kernels::launch(const box_copies& step, step_sink& sink) const {
  if (step.boxes.size() > 1)
    return launch_boxes<few_axes, most_boxes>(many_boxes_, step.boxes, sink);
  step.boxes.front().is_usual() ? launch_boxes<few_axes, 1>(one_box_, step.boxes, sink)
                                : launch_boxes<any_axes, 1>(any_axes_, step.boxes, sink);
}

void gather_kernels::launch(const piece_copies& step, step_sink& sink) const {
  if (step.pieces.size() > most_piece_copies) {
    std::copy(step.pieces.begin(), step.pieces.end(), step.table);
    pinned_list list{step.table};
    return sink.add(kernel_launch{pinned_list_, static_cast<unsigned>(step.pieces.size()),
                                  gather_threads, &list});
  }
  step.pieces.size() <= few_piece_copies
      ? launch_list<few_piece_copies>(short_list_, step.pieces, sink)
      : launch_list<most_piece_copies>(long_list_, step.pieces, sink);
}

}  // namespace xferkit::detail
