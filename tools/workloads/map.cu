#include "workloads/grid.cuh"
#include "workloads/kernels.hpp"

namespace xferkit::workloads {
namespace {

struct map_operation {
  template <class Packet>
  __device__ void operator()(const Packet& x, Packet& y) const {
    for (int k = 0; k < Packet::width; ++k) y.lane[k] = x.lane[k] * (1 - x.lane[k]);
  }
};

}  // namespace

void launch_map(std::size_t count, const float* x, float* y, cudaStream_t stream) {
  launch_elementwise(count, x, y, map_operation{}, stream);
}

}  // namespace xferkit::workloads
