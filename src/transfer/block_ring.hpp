#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "transfer/segment.hpp"

namespace xferkit::detail {

/// The pinned blocks that staged copies pass through in one direction.
struct ring_layout {
  std::size_t blocks = 1;
  std::size_t capacity = 0;  ///< 0 if nothing is staged.
  std::size_t stride = 0;    ///< The capacity, and room for the codec's headers.
  std::size_t offset = 0;    ///< In the transfer's pinned memory.
  bool ramp = false;
};

/// Lays out a ring for `slots` parts in flight, each of which stages at most `part_bytes`, after
/// the `pinned_need` bytes so far. `ramp` holds only for a transfer in one part.
[[nodiscard]] ring_layout lay_ring(std::size_t part_bytes, std::size_t slots, const schedule& plan,
                                   bool ramp, std::size_t& pinned_need);

/// Segments of one part that travel together, and the pinned memory that they are staged in.
struct block {
  std::vector<segment> segments;
  std::size_t ticket = 0;
  bool closes_part = false;
  bool holds_staging = false;
  bool has_device_step = false;
  bool hands_over_pageable = false;  ///< To CUDA, so pins must be kept steady meanwhile.
  std::optional<event> copied;       ///< For its device steps, once `create_events` has made it.
  std::optional<event> arrival;      ///< Going down: what its host steps wait for.
  alignas(64) std::atomic<std::size_t> pending{0};  ///< Host tasks that have not ended.

  [[nodiscard]] bool host_steps_ended() const {
    return pending.load(std::memory_order_acquire) == 0;
  }
};

/// Cuts parts' segments into blocks of bounded size, and hands its blocks out in turn. So pinned
/// memory does not grow with a buffer, or with a giant item. Every part gets at least one block.
class block_ring {
 public:
  void reset(const ring_layout& shape, std::byte* pinned);
  void create_events(device_link& link);

  /// Starts on a part. The caller fills the returned list before it cuts.
  [[nodiscard]] std::vector<segment>& open(std::size_t ticket);
  /// Gives the open part up.
  void close() { open_ = false; }
  /// Whether the open part has blocks still to be cut.
  [[nodiscard]] bool is_open() const { return open_; }
  /// Fills the next block, which the caller knows to be free.
  block& cut();

  [[nodiscard]] std::size_t cut_count() const { return cut_count_; }
  [[nodiscard]] std::size_t size() const { return shape_.blocks; }
  /// Blocks are numbered in the order that they were cut.
  [[nodiscard]] block& at(std::size_t number) { return *blocks_[number % shape_.blocks]; }

  void finish_host_steps(team& workers);

 private:
  [[nodiscard]] std::size_t next_capacity() const;

  ring_layout shape_;
  std::byte* memory_ = nullptr;
  std::vector<std::unique_ptr<block>> blocks_;
  std::size_t cut_count_ = 0;

  std::vector<segment> backlog_;
  std::size_t next_ = 0;
  std::size_t ticket_ = 0;
  bool open_ = false;
};

}  // namespace xferkit::detail
