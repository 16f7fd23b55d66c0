#include "workloads/grid.cuh"
#include "workloads/kernels.hpp"

namespace xferkit::workloads {
namespace {

struct saxpy_operation {
  float a;

  template <class Packet>
  __device__ void operator()(const Packet& x, Packet& y) const {
    for (int k = 0; k < Packet::width; ++k) y.lane[k] += a * x.lane[k];
  }
};

}  // namespace

void launch_saxpy(std::size_t count, float a, const float* x, float* y, cudaStream_t stream) {
  launch_elementwise(count, x, y, saxpy_operation{a}, stream);
}

}  // namespace xferkit::workloads
