#pragma once

#include <vector>

#include "transfer/transfer.hpp"

namespace xferkit::detail {

/// Drives a transfer while its caller waits: fill, upload, compute, download, drain.
///
/// The calling thread makes every device call. It polls, and copies when there is nothing else to
/// do; helpers only move bytes. A slot or a block is used again only once the host has seen its
/// last use end, so the device needs just two waits: the computing's for its upload, and the
/// download's for the computing. A transfer of one part needs neither, and stays on the compute
/// queue.
class pipeline {
 public:
  pipeline(linked_device device, team& helpers)
      : device_(device), queues_(device.link), helpers_(helpers), steps_(device) {}

  /// Acquires the events for a transfer, and starts nothing.
  void prepare(const transfer_shape& shape, std::byte* pinned);
  /// Takes parts until none is left, and returns when they are back. After an exception too,
  /// nothing is in flight.
  void run(transfer& moved);

 private:
  [[nodiscard]] event computed(std::size_t ticket) const {
    return computed_[ticket % shape_.slots];
  }
  [[nodiscard]] queue queue_for(direction way) const;
  void queue_device_steps(const block& ready, direction way);

  bool start_fill();
  [[nodiscard]] bool next_upload_block_is_free();
  bool start_upload();
  bool start_download();
  [[nodiscard]] bool counts_are_back(std::size_t ticket);
  bool start_drain();
  [[nodiscard]] bool has_arrived(const block& sent);
  bool retire_block();

  linked_device device_;
  device_link& queues_;
  team& helpers_;
  step_lister steps_;
  block_ring up_;
  block_ring down_;
  std::vector<event> computed_;  ///< By slot.

  transfer* moved_ = nullptr;
  transfer_shape shape_;
  bool one_queue_ = false;
  bool parts_left_ = false;
  bool upload_queued_ = false;  ///< For the part that is launched next.

  /// How many parts, or blocks, have reached each stage.
  struct progress {
    std::size_t parts_opened = 0;
    std::size_t parts_launched = 0;
    std::size_t parts_returning = 0;
    std::size_t parts_retired = 0;
    std::size_t blocks_uploading = 0;
    std::size_t blocks_draining = 0;
    std::size_t blocks_retired = 0;
  } count_;
};

}  // namespace xferkit::detail
