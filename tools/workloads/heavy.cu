#include "workloads/grid.cuh"
#include "workloads/kernels.hpp"

namespace xferkit::workloads {
namespace {

struct heavy_operation {
  // Not constants here, or the compiler would fold many steps into one.
  std::uint32_t multiplier;
  std::uint32_t increment;

  template <class Packet>
  __device__ void operator()(const Packet& x, Packet& y) const {
    std::uint32_t state[Packet::width];
    for (int k = 0; k < Packet::width; ++k) state[k] = x.lane[k];
#pragma unroll 20
    for (int step = 0; step < heavy_steps; ++step) {
      for (std::uint32_t& value : state) value = value * multiplier + increment;
    }
    for (int k = 0; k < Packet::width; ++k) y.lane[k] = static_cast<std::uint16_t>(state[k]);
  }
};

}  // namespace

void launch_heavy(std::size_t count, const std::uint16_t* x, std::uint16_t* y,
                  cudaStream_t stream) {
  launch_elementwise(count, x, y, heavy_operation{heavy_multiplier, heavy_increment}, stream);
}

}  // namespace xferkit::workloads
