#pragma once

#include <mutex>
#include <vector>

#include "device/backend.hpp"
#include "memory/block_pool.hpp"
#include "memory/scratch_source.hpp"

namespace xferkit::detail {

/// Serves `chunk::scratch` with device memory. One chunk's work ends before the next one's starts,
/// so each chunk gets the same bytes. Like the pool, it frees outgrown blocks only when it must.
/// Thread-safe.
class scratch final : public scratch_source {
 public:
  scratch(const backend& device, memory_budget& budget, block_pool& pool)
      : device_(device), budget_(budget), pool_(pool) {}

  void* take(std::size_t count, std::size_t element_size) override;
  void begin_chunk();

  /// Frees the pool's idle blocks if a run that needs only this much of them would otherwise leave
  /// too little for as much scratch memory as a chunk has asked for before.
  void keep_room_beside(std::size_t device_bytes);
  /// Nothing may be running.
  void release() noexcept;
  [[nodiscard]] std::size_t held() const;
  /// By any one chunk so far.
  [[nodiscard]] std::size_t most_taken() const { return most_taken_; }

 private:
  void grow(std::size_t bytes, std::size_t total);
  bool free_finished_blocks();

  const backend& device_;
  memory_budget& budget_;
  block_pool& pool_;
  mutable std::mutex mutex_;
  std::vector<allocation> blocks_;
  std::size_t blocks_in_use_ = 0;  ///< By this chunk; they are the last ones.
  std::size_t offset_ = 0;         ///< Into the last block.
  std::size_t taken_ = 0;          ///< By this chunk.
  std::atomic<std::size_t> most_taken_{0};
};

}  // namespace xferkit::detail
