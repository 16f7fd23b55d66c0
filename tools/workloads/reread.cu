#include <type_traits>

#include "workloads/grid.cuh"
#include "workloads/kernels.hpp"

namespace xferkit::workloads {
namespace {

__device__ void add_multiple(std::uint32_t& sum, std::uint32_t factor, std::uint32_t value) {
  sum += factor * value;
}

__device__ void add_multiple(uint4& sum, std::uint32_t factor, uint4 value) {
  sum = {sum.x + factor * value.x, sum.y + factor * value.y, sum.z + factor * value.z,
         sum.w + factor * value.w};
}

/// All positions are counted in `Word`s.
template <class Word>
__global__ void reread_kernel(std::size_t begin, std::size_t count, std::size_t total,
                              std::size_t distance, const Word* x, Word* y) {
  const std::size_t i = thread_index();
  if (i >= count) return;
  Word sum{};
  for (std::uint32_t pass = 0; pass < reread_passes; ++pass) {
    const std::size_t position = begin + i + pass * distance;
    // This load fetches host memory again even if a cache holds it.
    add_multiple(sum, pass + 1, __ldcv(x + (position < total ? position : position - total)));
  }
  y[i] = sum;
}

template <class Word>
void launch_reread_in(std::size_t begin, std::size_t count, std::size_t total,
                      const std::uint32_t* x, std::uint32_t* y, cudaStream_t stream) {
  constexpr std::size_t width = std::is_same_v<Word, uint4> ? 4 : 1;
  reread_kernel<<<blocks_for(count / width), block_threads, 0, stream>>>(
      begin / width, count / width, total / width, reread_distance(total) / width,
      reinterpret_cast<const Word*>(x), reinterpret_cast<Word*>(y));
}

}  // namespace

void launch_reread(std::size_t begin, std::size_t count, std::size_t total, const std::uint32_t* x,
                   std::uint32_t* y, cudaStream_t stream) {
  if (packet_aligned(x, y) && (begin | count | total) % 4 == 0) {
    launch_reread_in<uint4>(begin, count, total, x, y, stream);
  } else {
    launch_reread_in<std::uint32_t>(begin, count, total, x, y, stream);
  }
}

}  // namespace xferkit::workloads
