#include <xferkit/thrust.cuh>

#include <thrust/sort.h>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <cub/version.cuh>

#include <climits>

#include "device/cuda/cuda_check.hpp"
#include "workloads/kernels.hpp"
#include "workloads/sort.hpp"

namespace xferkit::workloads {
namespace {

struct below_filter_limit {
  __device__ bool operator()(std::uint32_t value) const { return value < filter_limit; }
};

struct borrowing_allocator {
  using value_type = char;

  const scratch_lender* lend;

  [[nodiscard]] char* allocate(std::size_t bytes) const {
    return static_cast<char*>((*lend)(bytes));
  }
  void deallocate(char* /*data*/, std::size_t /*bytes*/) const noexcept {}
};

template <class Policy>
void sort_with(const Policy& policy, std::size_t count, const std::uint32_t* keys,
               std::uint32_t* sorted, cudaStream_t stream) {
  detail::check_cuda(cudaMemcpyAsync(sorted, keys, count * sizeof *keys, cudaMemcpyDefault, stream),
                     "cudaMemcpyAsync");
  thrust::sort(policy, sorted, sorted + count);
}

}  // namespace

cudaError_t launch_sum(void* scratch, std::size_t& scratch_bytes, std::size_t count,
                       const std::uint32_t* x, std::uint64_t* total, cudaStream_t stream) {
  // CUB accumulates in the type of the result, and indexes in the type of the count.
  return cub::DeviceReduce::Sum(scratch, scratch_bytes, x, total, count, stream);
}

cudaError_t launch_filter(void* scratch, std::size_t& scratch_bytes, std::size_t count,
                          const std::uint32_t* x, std::uint32_t* kept,
                          unsigned long long* kept_count, cudaStream_t stream) {
  // Older versions take the count as an int.
  if (CUB_VERSION < 200800 && count > INT_MAX) return cudaErrorInvalidValue;
  return cub::DeviceSelect::If(scratch, scratch_bytes, x, kept, kept_count,
                               static_cast<std::int64_t>(count), below_filter_limit(), stream);
}

void launch_sort(const scratch_lender& lend, std::size_t count, const std::uint32_t* keys,
                 std::uint32_t* sorted, cudaStream_t stream) {
  sort_with(thrust::cuda::par_nosync(borrowing_allocator{&lend}).on(stream), count, keys, sorted,
            stream);
}

void sort_on_gpu(chunk c, const std::uint32_t* keys, std::uint32_t* sorted) {
  sort_with(thrust_policy(c), c.size, keys, sorted, c.stream);
}

}  // namespace xferkit::workloads
