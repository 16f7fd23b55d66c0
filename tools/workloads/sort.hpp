#pragma once

#include <xferkit/chunk.hpp>

#include <cstdint>

namespace xferkit::workloads {

/// `launch_sort` with `thrust_policy`, which needs nvcc.
void sort_on_gpu(chunk c, const std::uint32_t* keys, std::uint32_t* sorted);

}  // namespace xferkit::workloads
