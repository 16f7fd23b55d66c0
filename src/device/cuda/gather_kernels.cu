#include "device/cuda/gather_kernels.hpp"

#include <algorithm>

#include "device/cuda/load_kernel.cuh"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

constexpr unsigned gather_threads = 256;

/// The widest word, up to 16 bytes, that divides all that was or-ed into `sizes`.
__host__ __device__ unsigned word_dividing(std::size_t sizes) {
  const auto low = static_cast<unsigned>(sizes | 16U);
  return low & (0U - low);
}

__device__ void copy_word(void* to, const void* from, unsigned bytes) {
  switch (bytes) {
    case 16: *static_cast<uint4*>(to) = *static_cast<const uint4*>(from); break;
    case 8: *static_cast<uint2*>(to) = *static_cast<const uint2*>(from); break;
    case 4: *static_cast<unsigned*>(to) = *static_cast<const unsigned*>(from); break;
    case 2: *static_cast<uchar2*>(to) = *static_cast<const uchar2*>(from); break;
    default: *static_cast<unsigned char*>(to) = *static_cast<const unsigned char*>(from);
  }
}

// Neighbouring threads take neighbouring words of the sequence, so a dense side crosses the link in
// full packets.
template <class Number>
__global__ void copy_between_boxes(box_position to, box_position from, std::size_t bytes,
                                   unsigned word) {
  const std::size_t step = std::size_t{gridDim.x} * gather_threads * word;
  for (std::size_t at = (std::size_t{blockIdx.x} * gather_threads + threadIdx.x) * word; at < bytes;
       at += step) {
    copy_word(to.box.at(static_cast<Number>(to.offset + at)),
              from.box.at(static_cast<Number>(from.offset + at)), word);
  }
}

// The list travels as the kernel's parameters, so it needs no memory that must outlive the call.
// Only since CUDA 13 does every GPU take more than 4 KiB of them.
constexpr std::size_t short_list = 168;
constexpr std::size_t long_list = CUDART_VERSION >= 13000 ? most_piece_copies : short_list;

template <std::size_t Count>
struct piece_list {
  piece_copy copies[Count];
};

template <std::size_t Count>
__global__ void copy_each_piece(const piece_list<Count> list) {
  const piece_copy mine = list.copies[blockIdx.x];
  const unsigned word = word_dividing(reinterpret_cast<std::size_t>(mine.to) |
                                      reinterpret_cast<std::size_t>(mine.from) | mine.bytes);
  for (std::size_t at = std::size_t{threadIdx.x} * word; at < mine.bytes;
       at += std::size_t{gather_threads} * word) {
    copy_word(mine.to + at, mine.from + at, word);
  }
}

template <std::size_t Count>
void launch_lists(stream_t stream, const piece_copy* copies, std::size_t count) {
  piece_list<Count> list;
  for (std::size_t done = 0; done < count; done += Count) {
    const std::size_t now = std::min(Count, count - done);
    std::copy_n(copies + done, now, list.copies);
    copy_each_piece<Count><<<static_cast<unsigned>(now), gather_threads, 0, stream>>>(list);
  }
}

}  // namespace

bool load_gather_kernels() {
  return load_kernel(copy_between_boxes<unsigned>) &&
         load_kernel(copy_between_boxes<std::size_t>) && load_kernel(copy_each_piece<short_list>) &&
         load_kernel(copy_each_piece<long_list>);
}

void launch_box_copy(stream_t stream, const box_position& to, const box_position& from,
                     std::size_t bytes) {
  std::size_t sizes = bytes;
  std::size_t largest = 0;
  for (const box_position* side : {&to, &from}) {
    const strided_box& box = side->box;
    sizes |= address_of(box.base) | side->offset | (box.rank == 0 ? 0 : box.run);
    largest |= (side->offset + bytes) | box.run;
    for (std::size_t i = 0; i < box.rank; ++i) {
      sizes |= box.strides[i];
      largest |= box.extents[i];
    }
  }
  const unsigned word = word_dividing(sizes);
  const auto blocks = static_cast<unsigned>(
      std::min<std::size_t>(divide_up(bytes / word, gather_threads), std::size_t{1} << 16));
  const auto kernel =
      largest >> 32 == 0 ? copy_between_boxes<unsigned> : copy_between_boxes<std::size_t>;
  kernel<<<blocks, gather_threads, 0, stream>>>(to, from, bytes, word);
}

void launch_piece_copies(stream_t stream, const piece_copy* copies, std::size_t count) {
  count <= short_list ? launch_lists<short_list>(stream, copies, count)
                      : launch_lists<long_list>(stream, copies, count);
}

}  // namespace xferkit::detail
