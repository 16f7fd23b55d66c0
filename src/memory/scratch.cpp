#include "memory/scratch.hpp"

#include <algorithm>

#include "util/arithmetic.hpp"

namespace xferkit::detail {

void* scratch::take(std::size_t count, std::size_t element_size) {
  // Never null: CUB takes a null pointer for a question about the size.
  const std::size_t bytes = round_up(
      std::max<std::size_t>(saturating_multiply(count, element_size), 1), device_alignment);
  const std::lock_guard lock(mutex_);
  const std::size_t total = saturating_add(taken_, bytes);
  if (total > most_taken_ && total <= budget_.limit(memory_kind::device)) most_taken_ = total;
  if (blocks_.empty() || bytes > size_of(blocks_.back()) - offset_) grow(bytes, total);
  if (offset_ == 0) ++blocks_in_use_;
  taken_ = total;
  offset_ += bytes;
  return blocks_.back().get() + offset_ - bytes;
}

// With room for all that this chunk took and more, so that the next one fits in one block.
void scratch::grow(std::size_t bytes, std::size_t total) {
  const std::size_t outgrown = blocks_.empty() ? 0 : size_of(blocks_.back());
  const std::size_t roomy = std::max(saturating_add(total, total / 8), outgrown + outgrown / 2);
  blocks_.push_back(take_with_room_to_grow(budget_, memory_kind::device, bytes, roomy, [&] {
    if (bytes > budget_.limit(memory_kind::device)) return false;
    const bool freed = free_finished_blocks();
    return pool_.release_idle(memory_kind::device) || freed;
  }));
  offset_ = 0;
}

bool scratch::free_finished_blocks() {
  if (blocks_.size() == blocks_in_use_) return false;
  // The host device calls a function only once the work before it has ended.
  if (!device_.description.is_host()) device_.queues->synchronize(queue::compute);
  blocks_.erase(blocks_.begin(), blocks_.end() - static_cast<std::ptrdiff_t>(blocks_in_use_));
  return true;
}

void scratch::begin_chunk() {
  const std::lock_guard lock(mutex_);
  blocks_in_use_ = 0;
  offset_ = 0;
  taken_ = 0;
}

void scratch::keep_room_beside(std::size_t device_bytes) {
  if (most_taken_ == 0) return;
  const std::size_t at_hand = held() + budget_.room(memory_kind::device);
  const std::size_t pooled = pool_.held(memory_kind::device);
  const std::size_t excess = pooled - std::min(pooled, device_bytes);
  if (most_taken_ > at_hand && most_taken_ <= at_hand + excess)
    pool_.release_idle(memory_kind::device);
}

void scratch::release() noexcept {
  const std::lock_guard lock(mutex_);
  blocks_.clear();
}

std::size_t scratch::held() const {
  const std::lock_guard lock(mutex_);
  std::size_t bytes = 0;
  for (const allocation& block : blocks_) bytes += size_of(block);
  return bytes;
}

}  // namespace xferkit::detail
