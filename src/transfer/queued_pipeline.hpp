#pragma once

#include <vector>

#include "device/stream_order.hpp"
#include "transfer/host_stepper.hpp"

namespace xferkit::detail {

/// Queues all of a transfer's device steps at once, behind flags, in the order of an application's
/// stream. A transfer that computes nothing is one step of that stream.
///
/// A host step waits only for device steps that were queued before it was added, and a device step
/// only for host steps that were added before it was queued. So the work ends even if the device
/// runs it strictly in that order, or if queueing stops half-way.
class queued_pipeline {
 public:
  queued_pipeline(linked_device device, stream_order& order)
      : queues_(device.link), order_(order), listed_(device) {}

  /// Whether the host has any part in such a transfer. If so, its steps need flags.
  [[nodiscard]] static bool has_host_steps(const transfer_shape& shape) {
    return shape.up.capacity != 0 || has_host_steps_down(shape);
  }

  /// Adds the host's steps to `steps`, and completes them.
  void enqueue(host_steps& steps, std::byte* pinned, queue stream);

 private:
  [[nodiscard]] static bool has_host_steps_down(const transfer_shape& shape) {
    return shape.down.capacity != 0 || shape.finishes_on_host;
  }

  void enqueue_copy(host_steps& steps, queue stream);
  void enqueue_run(host_steps& steps, queue stream);
  void list_upload_block(host_steps& steps, bool is_last_part, std::size_t drained);
  void list_download_block(host_steps& steps);

  device_link& queues_;
  stream_order& order_;
  step_lister listed_;
  block_ring up_;
  block_ring down_;
  std::vector<event> returned_;       ///< By slot: its last part has left the device.
  std::vector<std::size_t> drained_;  ///< By slot: how many blocks down its next part waits for.
};

}  // namespace xferkit::detail
