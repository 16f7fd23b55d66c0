#pragma once

// Moves a transfer of one part, which computes nothing, as one step of a stream while its caller
// waits. The host's memory is touched at once, so the stream's earlier work must have ended. After
// an exception nothing is in flight.

#include <functional>

#include "device/stream_order.hpp"
#include "transfer/host_stepper.hpp"

namespace xferkit::detail {

/// Whether all that each direction stages fits in one block.
[[nodiscard]] inline bool is_one_block(const transfer_shape& shape) {
  return shape.up.blocks == 1 && shape.down.blocks == 1;
}

/// Fills, moves and drains, one after the other. If nothing is staged, the pinned memory that the
/// transfer asks for lists its pieces.
void move_in_one_block(transfer& moved, std::byte* pinned, queue stream, linked_device device,
                       stream_order& order, team& helpers,
                       const std::function<void(std::size_t)>& meanwhile);

/// Queues all blocks at once behind flags, which lie at the end of the transfer's pinned memory.
/// The caller does the host's steps, and the stepper only while CUDA holds the caller up.
void move_behind_flags(transfer& moved, std::byte* pinned, queue stream, linked_device device,
                       stream_order& order, host_stepper& stepper,
                       const std::function<void(std::size_t)>& meanwhile);

/// Waits for the stream even if an event cannot be recorded.
void wait_or_drain(device_link& link, stream_order& order, queue stream);

}  // namespace xferkit::detail
