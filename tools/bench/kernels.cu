#include "bench/kernels.hpp"

#include "device/cuda/cuda_check.hpp"

namespace xferkit::microbench {
namespace {

constexpr unsigned block_threads = 256;
constexpr long long patience_cycles = 200'000'000;

template <class Unit>
__host__ __device__ std::size_t units_in(const rows& area) {
  return area.width / sizeof(Unit) * area.count;
}

template <class Unit>
__device__ Unit& unit_at(const rows& area, std::size_t index) {
  if (area.count == 1) return reinterpret_cast<Unit*>(area.data)[index];
  const std::size_t per_row = area.width / sizeof(Unit);
  return reinterpret_cast<Unit*>(area.data + index / per_row * area.pitch)[index % per_row];
}

template <class Visit>
__device__ void for_each_index(std::size_t count, Visit visit) {
  const std::size_t first = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = first; i < count; i += stride) visit(i);
}

template <class Unit>
__global__ void copy_kernel(rows to, rows from) {
  for_each_index(units_in<Unit>(to),
                 [&](std::size_t i) { unit_at<Unit>(to, i) = unit_at<Unit>(from, i); });
}

__global__ void write_pattern_kernel(rows target, word seed) {
  for_each_index(units_in<word>(target),
                 [&](std::size_t i) { unit_at<word>(target, i) = pattern_at(i, seed); });
}

__global__ void check_pattern_kernel(rows source, word seed, signals* flags) {
  word differences = 0;
  for_each_index(units_in<word>(source), [&](std::size_t i) {
    differences |= unit_at<word>(source, i) ^ pattern_at(i, seed);
  });
  if (differences != 0) flags->mismatch = 1;
}

__global__ void hold_kernel(volatile signals* flags) {
  const long long start = clock64();
  while (flags->released == 0) {
    if (clock64() - start > patience_cycles) {
      flags->gave_up = 1;
      return;
    }
  }
}

template <class Unit>
unsigned blocks_for(const rows& area, launch_site site) {
  const std::size_t needed = (units_in<Unit>(area) + block_threads - 1) / block_threads;
  return needed < site.most_blocks ? static_cast<unsigned>(needed) : site.most_blocks;
}

void check_launch() {
  detail::check_cuda(cudaGetLastError(), "a kernel launch");
}

}  // namespace

void launch_copy(const rows& to, const rows& from, launch_site site) {
  if ((to.width | to.pitch | from.pitch) % sizeof(uint4) == 0) {
    copy_kernel<uint4><<<blocks_for<uint4>(to, site), block_threads, 0, site.stream>>>(to, from);
  } else {
    copy_kernel<word><<<blocks_for<word>(to, site), block_threads, 0, site.stream>>>(to, from);
  }
  check_launch();
}

void launch_write_pattern(const rows& target, word seed, launch_site site) {
  const unsigned blocks = blocks_for<word>(target, site);
  write_pattern_kernel<<<blocks, block_threads, 0, site.stream>>>(target, seed);
  check_launch();
}

void launch_check_pattern(const rows& source, word seed, signals* flags, launch_site site) {
  const unsigned blocks = blocks_for<word>(source, site);
  check_pattern_kernel<<<blocks, block_threads, 0, site.stream>>>(source, seed, flags);
  check_launch();
}

void launch_hold(signals* flags, cudaStream_t stream) {
  hold_kernel<<<1, 1, 0, stream>>>(flags);
  check_launch();
}

}  // namespace xferkit::microbench
