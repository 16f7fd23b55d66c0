#pragma once

#include <xferkit/chunk.hpp>

namespace xferkit::targets {

/// Queues a kernel that takes this long.
void stall(stream_t stream, double seconds);

}  // namespace xferkit::targets
