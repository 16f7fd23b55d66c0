#pragma once

#include <vector>

#include "memory/budget.hpp"
#include "memory/scratch_source.hpp"

namespace xferkit::detail {

/// Serves `chunk::scratch`. One chunk's work ends before the next one's starts, so each chunk gets
/// the same bytes. It grows by adding blocks, because freeing in mid-run would stall the device.
class scratch final : public scratch_source {
 public:
  scratch(memory_budget& memory, memory_kind kind) : memory_(memory), kind_(kind) {}

  void* take(std::size_t count, std::size_t element_size) override;

  void begin_chunk();
  /// Keeps only the last block, which had room for all that its chunk took. Nothing may be running.
  void consolidate() noexcept;
  void release() noexcept;
  [[nodiscard]] std::size_t held() const;
  /// The most that any chunk has asked for, granted or not.
  [[nodiscard]] std::size_t most_taken() const { return most_taken_; }

 private:
  memory_budget& memory_;
  memory_kind kind_;
  std::vector<allocation> blocks_;
  std::size_t offset_ = 0;  ///< Into the last block.
  std::size_t taken_ = 0;   ///< By this chunk.
  std::size_t most_taken_ = 0;
};

}  // namespace xferkit::detail
