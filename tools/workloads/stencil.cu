#include "workloads/grid.cuh"
#include "workloads/kernels.hpp"

namespace xferkit::workloads {
namespace {

/// A thread walks down this many rows with three of them in registers, so most are loaded once.
constexpr std::size_t strip_rows = 8;

template <class Packet>
__global__ void stencil_kernel(std::size_t count, bool row_above, bool row_below, const Packet* x,
                               Packet* y) {
  constexpr int width = Packet::width;
  constexpr std::size_t pitch = stencil_width / width;
  const std::size_t column = thread_index() % pitch;
  const std::size_t first = thread_index() / pitch * strip_rows;
  x += first * pitch + column;
  y += first * pitch + column;

  Packet centre = *x;
  Packet north = first > 0 || row_above ? *(x - pitch) : centre;
  for (std::size_t row = first; row < first + strip_rows && row < count; ++row) {
    const Packet south = row + 1 < count || row_below ? x[pitch] : centre;
    const float west_end = column > 0 ? x[-1].lane[width - 1] : centre.lane[0];
    const float east_end = column + 1 < pitch ? x[1].lane[0] : centre.lane[width - 1];
    Packet mean;
    for (int i = 0; i < width; ++i) {
      const float west = i > 0 ? centre.lane[i - 1] : west_end;
      const float east = i + 1 < width ? centre.lane[i + 1] : east_end;
      mean.lane[i] = 0.25F * ((north.lane[i] + south.lane[i]) + (west + east));
    }
    *y = mean;
    north = centre;
    centre = south;
    x += pitch;
    y += pitch;
  }
}

template <class Packet>
void launch_stencil_in(std::size_t begin, std::size_t count, std::size_t total, const float* x,
                       float* y, cudaStream_t stream) {
  constexpr std::size_t pitch = stencil_width / Packet::width;
  static_assert(pitch % block_threads == 0, "the kernel expects no surplus threads");
  const std::size_t strips = (count + strip_rows - 1) / strip_rows;
  stencil_kernel<<<blocks_for(strips * pitch), block_threads, 0, stream>>>(
      count, begin > 0, begin + count < total, reinterpret_cast<const Packet*>(x),
      reinterpret_cast<Packet*>(y));
}

}  // namespace

void launch_stencil(std::size_t begin, std::size_t count, std::size_t total, const float* x,
                    float* y, cudaStream_t stream) {
  if (packet_aligned(x, y)) {
    launch_stencil_in<packet<float>>(begin, count, total, x, y, stream);
  } else {
    launch_stencil_in<packet<float, 1>>(begin, count, total, x, y, stream);
  }
}

}  // namespace xferkit::workloads
