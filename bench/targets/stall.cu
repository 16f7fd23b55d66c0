#include "stall.hpp"

namespace xferkit::targets {
namespace {

__device__ unsigned long long nanoseconds_now() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void spin(unsigned long long nanoseconds) {
  for (const auto start = nanoseconds_now(); nanoseconds_now() - start < nanoseconds;) continue;
}

}  // namespace

void stall(stream_t stream, double seconds) {
  spin<<<1, 1, 0, stream>>>(static_cast<unsigned long long>(seconds * 1e9));
}

}  // namespace xferkit::targets
