#include "transfer/block_ring.hpp"

#include <algorithm>

#include "transfer/staging.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {

ring_layout lay_ring(std::size_t part_bytes, std::size_t slots, const schedule& plan, bool ramp,
                     std::size_t& pinned_need) {
  ring_layout ring;
  ring.capacity = round_up(std::min(part_bytes, plan.block_bytes), 256);
  ring.ramp = ramp && part_bytes > ring.capacity;
  const std::size_t per_part = part_bytes == 0 ? 1 : divide_up(part_bytes, ring.capacity);
  ring.blocks = ring.ramp ? plan.depth : std::min(plan.depth, saturating_multiply(slots, per_part));
  ring.stride = saturating_add(ring.capacity, round_up(codec::header_bytes(ring.capacity), 256));
  ring.offset = pinned_need;
  pinned_need = saturating_add(pinned_need, saturating_multiply(ring.stride, ring.blocks));
  return ring;
}

void block_ring::create_events(device_link& link) {
  for (const auto& held : blocks_) {
    if (!held->copied) held->copied = link.create_event(false);
  }
}

void block_ring::reset(const ring_layout& shape, std::byte* pinned) {
  while (blocks_.size() < shape.blocks) blocks_.push_back(std::make_unique<block>());
  shape_ = shape;
  memory_ = pinned + shape.offset;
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
  std::byte* headers = memory + shape_.capacity;
  const std::size_t capacity = next_capacity();
  std::size_t used = 0;

  block& next = at(cut_count_++);
  next.segments.clear();
  next.has_device_step = next.hands_over_pageable = false;
  for (; next_ < backlog_.size(); ++next_) {
    segment& rest = backlog_[next_];
    if (rest.through_ring && used == capacity) break;
    segment& piece = next.segments.emplace_back(rest);
    next.has_device_step = next.has_device_step || piece.step != segment::device_step::none;
    if (piece.pageable && !piece.through_ring) next.hands_over_pageable = true;
    if (!piece.through_ring) continue;

    piece.bytes = std::min(rest.bytes, capacity - used);
    piece.staging = memory + used;
    used += round_up(piece.bytes, 256);
    piece.codec.take_headers(headers, piece.window, piece.bytes);
    rest.offset += piece.bytes;
    if (rest.window != nullptr) rest.window += piece.bytes;
    rest.bytes -= piece.bytes;
    if (rest.bytes != 0) break;
  }
  step_fields_together(next.segments);
  open_ = next_ < backlog_.size();
  next.ticket = ticket_;
  next.closes_part = !open_;
  next.holds_staging = used != 0;
  return next;
}

void block_ring::finish_host_steps(team& workers) {
  for (const auto& held : blocks_) workers.finish(held->pending);
}

}  // namespace xferkit::detail
