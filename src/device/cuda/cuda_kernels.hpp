#pragma once

#include <xferkit/chunk.hpp>

#include <cstddef>

#include "device/device_queues.hpp"

namespace xferkit::detail {

/// Loads the library's kernels now, since a first launch may wait for all work on the card.
/// False if this GPU cannot run them.
[[nodiscard]] bool load_kernels();

/// Launches the kernel behind `device_queues::copy_after`.
void launch_late_copies(stream_t stream, double seconds, const piece_copy* copies,
                        std::size_t count);

/// Launches the kernel behind `device_queues::unpack`.
void launch_unpack(stream_t stream, void* to, const void* from, const packed_tile* tiles,
                   std::size_t count);

}  // namespace xferkit::detail
