#include "workloads/grid.cuh"
#include "workloads/heat.hpp"

namespace xferkit::workloads {
namespace {

/// A thread walks through this many layers with three of them in registers.
constexpr unsigned heat_strip = 4;

using heat_cells = packet<float>;

// Strips that share layers are in neighbouring blocks, so that those layers come from the cache.
template <bool Flat>
__global__ void heat_kernel(unsigned pitch, unsigned height, unsigned layers, unsigned tiles,
                            unsigned strips, const heat_cells* __restrict__ now,
                            heat_cells* __restrict__ next) {
  const unsigned x = blockIdx.x % tiles * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.x / tiles / strips * blockDim.y + threadIdx.y;
  const unsigned first = blockIdx.x / tiles % strips * heat_strip;
  if (x >= pitch || y >= height) return;
  const std::size_t layer = std::size_t{pitch} * height;
  const std::size_t start = first * layer + std::size_t{y} * pitch + x;
  now += start;
  next += start;

  heat_cells below = *(now - layer);
  heat_cells centre = *now;
#pragma unroll
  for (unsigned k = 0; k < heat_strip; ++k) {
    if (first + k >= layers) return;
    const heat_cells above = now[layer];
    const heat_cells north = !Flat && y > 0 ? *(now - pitch) : centre;
    const heat_cells south = !Flat && y + 1 < height ? now[pitch] : centre;
    const float west_end = x > 0 ? now[-1].lane[3] : centre.lane[0];
    const float east_end = x + 1 < pitch ? now[1].lane[0] : centre.lane[3];
    heat_cells mixed;
    for (int i = 0; i < 4; ++i) {
      const float across =
          (i > 0 ? centre.lane[i - 1] : west_end) + (i < 3 ? centre.lane[i + 1] : east_end);
      const float around =
          across + (north.lane[i] + south.lane[i]) + (below.lane[i] + above.lane[i]);
      mixed.lane[i] = 0.25F * centre.lane[i] + 0.125F * around;
    }
    *next = mixed;
    below = centre;
    centre = above;
    now += layer;
    next += layer;
  }
}

}  // namespace

void launch_heat(heat_grid grid, std::size_t layers, const float* now, float* next,
                 cudaStream_t stream) {
  const bool flat = grid.height == 1;
  const dim3 block = flat ? dim3(block_threads) : dim3(32, block_threads / 32);
  const auto pitch = static_cast<unsigned>(grid.width / heat_cells::width);
  const auto height = static_cast<unsigned>(grid.height);
  const unsigned tiles = (pitch + block.x - 1) / block.x;
  const auto strips = static_cast<unsigned>((layers + heat_strip - 1) / heat_strip);
  const unsigned blocks = tiles * strips * ((height + block.y - 1) / block.y);
  const auto kernel = flat ? heat_kernel<true> : heat_kernel<false>;
  kernel<<<blocks, block, 0, stream>>>(pitch, height, static_cast<unsigned>(layers), tiles, strips,
                                       reinterpret_cast<const heat_cells*>(now),
                                       reinterpret_cast<heat_cells*>(next));
}

}  // namespace xferkit::workloads
