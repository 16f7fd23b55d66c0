#pragma once

#include "device/device_queues.hpp"

namespace xferkit::detail {

/// Part of `load_kernels`.
[[nodiscard]] bool load_gather_kernels();

/// Launches the kernel behind `device_queues::copy_box`.
void launch_box_copy(stream_t stream, const box_position& to, const box_position& from,
                     std::size_t bytes);

/// Launches the kernels behind `device_queues::copy_pieces`.
void launch_piece_copies(stream_t stream, const piece_copy* copies, std::size_t count);

}  // namespace xferkit::detail
