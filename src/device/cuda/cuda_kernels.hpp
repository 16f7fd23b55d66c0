#pragma once

#include <xferkit/chunk.hpp>

#include <cstddef>

#include "device/driver/driver_link.hpp"

namespace xferkit::detail {

/// Loads the library's kernels now, since a first launch may wait for all work on the card.
/// Null if this GPU cannot run them.
[[nodiscard]] std::unique_ptr<const step_kernels> load_kernels();

/// Launches the kernel behind `device_queues::copy_after`.
void launch_late_copies(stream_t stream, double seconds, const piece_copy* copies,
                        std::size_t count);

}  // namespace xferkit::detail
