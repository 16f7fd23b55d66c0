#include "memory/scratch.hpp"

#include <algorithm>

#include "util/arithmetic.hpp"

namespace xferkit::detail {

void* scratch::take(std::size_t count, std::size_t element_size) {
  // Never null: CUB takes a null pointer for a question about the size.
  const std::size_t bytes =
      round_up(std::max<std::size_t>(saturating_multiply(count, element_size), 1), 256);
  const std::size_t total = saturating_add(taken_, bytes);
  most_taken_ = std::max(most_taken_, total);
  if (blocks_.empty() || bytes > size_of(blocks_.back()) - offset_) {
    // Room for all that this chunk took and a little more, so that the next one fits in one block.
    const std::size_t roomy = round_up(saturating_add(total, total / 8), 256);
    blocks_.push_back(memory_.take(kind_, roomy <= memory_.room(kind_) ? roomy : bytes));
    offset_ = 0;
  }
  taken_ = total;

  offset_ += bytes;
  return blocks_.back().get() + offset_ - bytes;
}

void scratch::begin_chunk() {
  offset_ = 0;
  taken_ = 0;
}

void scratch::consolidate() noexcept {
  if (blocks_.size() <= 1) return;
  blocks_.erase(blocks_.begin(), blocks_.end() - 1);
}

void scratch::release() noexcept {
  blocks_.clear();
}

std::size_t scratch::held() const {
  std::size_t bytes = 0;
  for (const allocation& block : blocks_) bytes += size_of(block);
  return bytes;
}

}  // namespace xferkit::detail
