#include "device/cuda/cuda_kernels.hpp"

#include "device/cuda/gather_kernels.hpp"
#include "device/cuda/load_kernel.cuh"

namespace xferkit::detail {
namespace {

constexpr unsigned unpack_threads = 256;
constexpr unsigned tile_vectors = tile_bytes / sizeof(uint4);

template <class Word, class Packed>
__device__ void widen(void* to, const void* packed, Word base) {
  for (unsigned i = threadIdx.x; i < tile_bytes / sizeof(Word); i += unpack_threads) {
    const Word offset = packed == nullptr ? 0 : static_cast<const Packed*>(packed)[i];
    static_cast<Word*>(to)[i] = base + offset;
  }
}

template <class Word>
__device__ void widen_tile(void* to, const void* packed, const packed_tile& tile) {
  const auto base = static_cast<Word>(tile.base);
  switch (tile.packed_bytes) {
    case 0: return widen<Word, Word>(to, nullptr, base);
    case 1: return widen<Word, std::uint8_t>(to, packed, base);
    case 2: return widen<Word, std::uint16_t>(to, packed, base);
    case 4: return widen<Word, std::uint32_t>(to, packed, base);
    default: return widen<Word, Word>(to, packed, base);
  }
}

// A block takes one tile. Its used bytes cross the link once, in wide loads, into shared memory.
__global__ void unpack_tiles(unpacking step) {
  auto* const to = reinterpret_cast<uint4*>(step.to);
  const auto* const from = reinterpret_cast<const uint4*>(step.from);
  __shared__ packed_tile tile;
  __shared__ uint4 packed[tile_vectors];
  if (threadIdx.x == 0) tile = step.tiles[blockIdx.x];
  __syncthreads();

  const std::size_t first = std::size_t{blockIdx.x} * tile_vectors;
  const unsigned used = tile_vectors / tile.word_bytes * tile.packed_bytes;
  for (unsigned i = threadIdx.x; i < used; i += unpack_threads) packed[i] = from[first + i];
  __syncthreads();

  if (tile.word_bytes == 4) {
    widen_tile<std::uint32_t>(to + first, packed, tile);
  } else {
    widen_tile<std::uint64_t>(to + first, packed, tile);
  }
}

__device__ unsigned long long nanoseconds_now() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void copy_late(unsigned long long nanoseconds, const piece_copy* copies,
                          std::size_t count) {
  for (const auto start = nanoseconds_now(); nanoseconds_now() - start < nanoseconds;) continue;
  for (std::size_t i = 0; i < count; ++i) {
    auto* to = reinterpret_cast<unsigned char*>(copies[i].to);
    const auto* from = reinterpret_cast<const volatile unsigned char*>(copies[i].from);
    for (std::size_t at = threadIdx.x; at < copies[i].bytes; at += blockDim.x) to[at] = from[at];
  }
}

class loaded_kernels final : public step_kernels {
 public:
  void launch(const device_step& step, step_sink& sink) const override {
    if (const auto* boxes = std::get_if<box_copies>(&step)) return gather_.launch(*boxes, sink);
    if (const auto* pieces = std::get_if<piece_copies>(&step)) return gather_.launch(*pieces, sink);
    unpacking tiles = std::get<unpacking>(step);
    sink.add(kernel_launch{unpack_, static_cast<unsigned>(tiles.count), unpack_threads, &tiles});
  }

 private:
  gather_kernels gather_;
  CUfunction unpack_ = load_kernel(unpack_tiles);
};

}  // namespace

std::unique_ptr<const step_kernels> load_kernels() try {
  load_kernel(copy_late);
  return std::make_unique<loaded_kernels>();
} catch (const error&) {
  return nullptr;
}

void launch_late_copies(stream_t stream, double seconds, const piece_copy* copies,
                        std::size_t count) {
  copy_late<<<1, 128, 0, stream>>>(static_cast<unsigned long long>(seconds * 1e9), copies, count);
}

}  // namespace xferkit::detail
