#include <cub/device/device_reduce.cuh>

#include "workloads/kernels.hpp"

namespace xferkit::workloads {

cudaError_t launch_sum(void* scratch, std::size_t& scratch_bytes, std::size_t count,
                       const std::uint32_t* x, std::uint64_t* total, cudaStream_t stream) {
  // CUB accumulates in the type of the result, and indexes in the type of the count.
  return cub::DeviceReduce::Sum(scratch, scratch_bytes, x, total, count, stream);
}

}  // namespace xferkit::workloads
