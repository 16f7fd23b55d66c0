#include "memory/spilling_scratch.hpp"

#include <xferkit/error.hpp>

#include <utility>

#include "util/arithmetic.hpp"

namespace xferkit::detail {

void* spilling_scratch::take(std::size_t count, std::size_t element_size) try {
  return on_device_.take(count, element_size);
} catch (const error& refusal) {
  if (refusal.code() != errc::out_of_memory || !is_allowed_) throw;
  const std::size_t bytes =
      round_up(saturating_add(saturating_multiply(count, element_size), 1), device_alignment);
  if (bytes > last_bytes_ - used_) {
    // With room for all that this call has spilled, so that the next one fits in one block.
    lease block = pool_.take_without_freeing(saturating_add(bytes, last_bytes_));
    if (block.is_empty()) {
      pool_.release_idle(memory_kind::pinned);
      block = pool_.take_without_freeing(bytes);
    }
    if (block.is_empty()) throw;
    last_bytes_ = block.bytes(memory_kind::pinned);
    blocks_.push_back(std::move(block));
    used_ = 0;
  }
  return blocks_.back()[memory_kind::pinned] + std::exchange(used_, used_ + bytes);
}

void spilling_scratch::begin_chunk() {
  on_device_.begin_chunk();
  used_ = 0;
}

void spilling_scratch::reset() {
  blocks_.clear();
  last_bytes_ = 0;
  is_allowed_ = false;
}

}  // namespace xferkit::detail
