#pragma once

#include <xferkit/chunk.hpp>

#include <cstddef>

#include "device/packed_tile.hpp"

namespace xferkit::detail {

/// Launches the kernel behind `device_queues::unpack`.
void launch_unpack(stream_t stream, void* to, const void* from, const packed_tile* tiles,
                   std::size_t count);

}  // namespace xferkit::detail
