#pragma once

#include <memory>
#include <vector>

#include "run/chunk_slot.hpp"
#include "run/run_state.hpp"
#include "transfer/block_ring.hpp"

namespace xferkit::detail {

/// Drives chunks through the device: fill, upload, function, download, drain.
///
/// The calling thread makes every device call. It polls, and copies when there is nothing else to
/// do; workers only move bytes. A slot or a block is used again only once the host has seen its
/// last use end, so the device needs just two waits: the function's for its upload, and the
/// download's for the function. A job of one chunk needs neither, and stays on the compute queue.
class pipeline {
 public:
  pipeline(const backend& device, team& workers, scratch& temporaries);

  /// Acquires the events for a run, and starts nothing.
  void prepare(run_state& run);
  /// Takes chunks until none is left, and returns when their results are back.
  void run();
  /// After an exception from `run`: returns when nothing is in flight.
  void quiesce() noexcept;

 private:
  [[nodiscard]] chunk_slot& slot(std::size_t ticket) { return *slots_[ticket % run_->laid.slots]; }
  [[nodiscard]] queue queue_for(direction way) const;
  void queue_device_steps(const block& ready, direction way);

  bool start_fill();
  [[nodiscard]] bool next_upload_block_is_free();
  bool start_upload();
  bool start_download();
  [[nodiscard]] bool counts_are_back(const chunk_slot& launched);
  bool start_drain();
  [[nodiscard]] bool has_arrived(const block& sent);
  bool retire_block();

  const backend& device_;
  device_queues& queues_;
  team& workers_;
  scratch& scratch_;
  std::vector<std::unique_ptr<chunk_slot>> slots_;
  block_ring up_;
  block_ring down_;

  run_state* run_ = nullptr;
  bool one_queue_ = false;
  bool appends_ = false;
  bool chunks_left_ = false;
  bool upload_queued_ = false;  ///< For the chunk that is launched next.

  /// How many chunks, or blocks, have reached each stage.
  struct progress {
    std::size_t chunks_opened = 0;
    std::size_t chunks_launched = 0;
    std::size_t chunks_returning = 0;
    std::size_t chunks_retired = 0;
    std::size_t blocks_uploading = 0;
    std::size_t blocks_draining = 0;
    std::size_t blocks_retired = 0;
  } count_;
};

}  // namespace xferkit::detail
