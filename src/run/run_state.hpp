#pragma once

#include <xferkit/report.hpp>

#include <atomic>
#include <exception>
#include <optional>
#include <vector>

#include "device/device_queues.hpp"
#include "job/bound_job.hpp"
#include "job/layout.hpp"
#include "memory/block_pool.hpp"
#include "run/combiner.hpp"

namespace xferkit::detail {

/// Memory that the function is about to write, or must not read.
struct written_window {
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  bool undefined = false;  ///< It is the library's, and holds nothing yet.
};

/// Lets the tuner add work of its own to a run's queues. Called on the caller's thread.
class run_observer {
 public:
  virtual void before_function(const std::vector<written_window>& /*windows*/) {}
  /// Where the function sees the first byte of its part of an `in` buffer.
  virtual void sees_input(std::size_t /*buffer*/, std::byte* /*first*/) {}
  /// Called around the queueing of each stretch of work.
  virtual void entering(activity::lane /*lane*/, queue /*on*/, std::size_t /*chunk*/) {}
  virtual void leaving(activity::lane /*lane*/, queue /*on*/) {}

 protected:
  ~run_observer() = default;
};

/// What the device's pipeline and the CPU's threads share during one run.
struct run_state {
  const bound_job* job = nullptr;
  layout laid;
  lease memory;
  std::vector<std::byte*> on_device;  ///< By buffer: its start as a kernel sees it in place.
  combiner results;
  run_observer* observer = nullptr;
  std::atomic<std::size_t> next_chunk{0};
  std::atomic<bool> outputs_written{false};
  bool queued = false;
  bool may_spill = false;  ///< Whether scratch memory may, after the first call.
  /// What the function of a queued run threw on the host device, once `failed_late` is set.
  std::exception_ptr late_failure;
  std::atomic<bool> failed_late{false};

  /// The index of a chunk that nobody has taken yet, if any is left.
  [[nodiscard]] std::optional<std::size_t> claim_chunk() {
    const std::size_t index = next_chunk.fetch_add(1, std::memory_order_relaxed);
    return index < laid.chunks() ? std::optional(index) : std::nullopt;
  }
  void abandon_chunks() { next_chunk = laid.bounds.size(); }
  void note_writing() { outputs_written.store(true, std::memory_order_relaxed); }

  [[nodiscard]] chunk chunk_at(std::size_t index) const {
    return {laid.bounds[index], laid.bounds[index + 1] - laid.bounds[index], job->source->items};
  }
};

}  // namespace xferkit::detail
