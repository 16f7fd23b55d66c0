#pragma once

// Each function queues a kernel on `stream`, and throws if that fails. Addresses are the device's.

#include <cuda_runtime_api.h>

#include "bench/pattern.hpp"

namespace xferkit::microbench {

/// What kernels and the host tell each other, in mapped memory.
struct signals {
  int released;
  int gave_up;
  int mismatch;
};

/// Where kernels run. Two grids of `most_blocks` fit on the device at once.
struct launch_site {
  cudaStream_t stream;
  unsigned most_blocks;
};

/// The two have the same width and count, and start on 16-byte boundaries.
void launch_copy(const rows& to, const rows& from, launch_site site);

void launch_write_pattern(const rows& target, word seed, launch_site site);
/// Sets `mismatch` unless the rows hold the pattern.
void launch_check_pattern(const rows& source, word seed, signals* flags, launch_site site);

/// Holds the stream until the host sets `released`. After about 0.1 s it sets `gave_up` and ends,
/// so a host that blocks behind it, on a full queue for one, cannot hang.
void launch_hold(signals* flags, cudaStream_t stream);

}  // namespace xferkit::microbench
