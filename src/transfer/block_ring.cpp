#include "transfer/block_ring.hpp"

#include <algorithm>

#include "job/chunking.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {

void block_ring::reset(const ring_layout& shape, std::byte* pinned_arena, device_queues& queues) {
  while (blocks_.size() < shape.blocks) {
    const event copied = queues.create_event(false);
    blocks_.emplace_back(std::make_unique<block>())->copied = copied;
  }
  shape_ = shape;
  memory_ = pinned_arena + shape.offset;
  cut_count_ = 0;
  open_ = false;
}

std::vector<segment>& block_ring::open(std::size_t ticket) {
  backlog_.clear();
  next_ = 0;
  ticket_ = ticket;
  open_ = true;
  return backlog_;
}

std::size_t block_ring::next_capacity() const {
  if (!shape_.ramp) return shape_.capacity;
  std::size_t remaining = 0;
  for (std::size_t i = next_; i < backlog_.size(); ++i) {
    if (backlog_[i].through_ring) remaining += round_up(backlog_[i].bytes, 256);
  }
  return round_up(ramped_size(shape_.capacity, cut_count_, remaining), 256);
}

block& block_ring::cut() {
  std::byte* const memory = memory_ + cut_count_ % shape_.blocks * shape_.stride;
  auto* tiles = reinterpret_cast<packed_tile*>(memory + shape_.capacity);
  const std::size_t capacity = next_capacity();
  std::size_t used = 0;

  block& next = at(cut_count_++);
  next.segments.clear();
  next.has_device_step = false;
  for (; next_ < backlog_.size(); ++next_) {
    segment& rest = backlog_[next_];
    if (rest.through_ring && used == capacity) break;
    segment& piece = next.segments.emplace_back(rest);
    next.has_device_step = next.has_device_step || piece.step != segment::device_step::none;
    if (!piece.through_ring) continue;

    piece.bytes = std::min(rest.bytes, capacity - used);
    piece.staging = memory + used;
    used += round_up(piece.bytes, 256);
    if (piece.pack_word != 0 && address_of(piece.window) % 16 == 0) {
      piece.tiles = tiles;
      tiles += piece.bytes / tile_bytes;
    }
    rest.offset += piece.bytes;
    rest.window += piece.bytes;
    rest.bytes -= piece.bytes;
    if (rest.bytes != 0) break;
  }
  open_ = next_ < backlog_.size();
  next.ticket = ticket_;
  next.closes_chunk = !open_;
  next.holds_staging = used != 0;
  return next;
}

void block_ring::finish_host_steps(team& workers) {
  for (const auto& held : blocks_) workers.finish(held->pending);
}

}  // namespace xferkit::detail
