#include "memory/scratch.hpp"

#include <xferkit/error.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

/// Whether it asked for far less than `other` makes one expect, be the memory fixed or for each
/// item.
bool is_light_beside(const scratch_sample& call, const scratch_sample& other) {
  const double share = std::min(real(call.chunk_bytes) / real(other.chunk_bytes), 1.0);
  return 2 * (real(call.bytes) + real(call.doubt)) < share * real(other.bytes);
}

}  // namespace

bool scratch_history::has_two_sizes() const {
  return real(large.chunk_bytes) >= 1.2 * real(small.chunk_bytes);
}

void scratch_history::add(const scratch_sample& seen) {
  // Where the need depends on the data, a line through a light call and a heavy one means nothing.
  if (is_light_beside(seen, small) || is_light_beside(seen, large)) return;
  if (is_light_beside(small, seen)) small = large;
  if (is_light_beside(large, seen)) large = small;
  if (is_light_beside(small, seen)) small = large = seen;
  // No plan goes beyond a size that was refused.
  if (seen.was_granted && !small.was_granted && seen.chunk_bytes < small.chunk_bytes) large = small;

  const bool is_above = excess_of(seen) > 0;
  const std::array calls{seen, small, large};
  for (scratch_sample* end : {&small, &large}) {
    const bool further = end == &large ? seen.chunk_bytes > end->chunk_bytes
                                       : seen.chunk_bytes < end->chunk_bytes &&
                                             (seen.doubt == 0 || end->doubt != 0 || is_above);
    if (further) *end = seen;
    if (seen.chunk_bytes != end->chunk_bytes) continue;
    *end = {seen.chunk_bytes, std::max(seen.bytes, end->bytes), std::min(seen.doubt, end->doubt),
            seen.was_granted && end->was_granted};
  }
  large.bytes = std::max(large.bytes, small.bytes);
  small.doubt = std::min(small.doubt, large.bytes + large.doubt - small.bytes);
  for (const scratch_sample& each : calls) {
    const std::size_t excess = excess_of(each);
    small.bytes += excess;
    large.bytes += excess;
  }
}

std::size_t scratch_history::excess_of(const scratch_sample& call) const {
  const chunk_memory known = line();
  const double expected = real(known.fixed) + known.per_byte * real(call.chunk_bytes);
  return static_cast<std::size_t>(std::max(real(call.bytes) - expected, 0.0));
}

// In doubt, it is the steepest line, raised to pass over both ends.
chunk_memory scratch_history::line() const {
  const double top = real(large.bytes) + real(large.doubt);
  double slope = top / real(large.chunk_bytes);
  if (has_two_sizes())
    slope =
        std::min(slope, (top - real(small.bytes)) / real(large.chunk_bytes - small.chunk_bytes));
  const double fixed =
      std::max(top - slope * real(large.chunk_bytes),
               real(small.bytes) + real(small.doubt) - slope * real(small.chunk_bytes));
  return {static_cast<std::size_t>(std::max(fixed, 0.0)), slope};
}

std::size_t scratch_history::floor() const {
  return small.was_granted && !has_two_sizes() ? small.bytes : 0;
}

std::size_t scratch_history::reach(std::size_t room) const {
  const double fixed = real(line().fixed);
  const double growing = std::max(real(large.bytes) - fixed, real(device_alignment));
  const double growth = std::sqrt(std::max((real(room) - fixed) / 2 / growing, 1.0));
  return static_cast<std::size_t>(std::min(growth * real(large.chunk_bytes), 0x1p60));
}

void* scratch::take(std::size_t count, std::size_t element_size) {
  // Never null: CUB takes a null pointer for a question about the size.
  const std::size_t bytes = round_up(
      std::max<std::size_t>(saturating_multiply(count, element_size), 1), device_alignment);
  const std::lock_guard lock(mutex_);
  const std::size_t most =
      saturating_add(saturating_multiply(count, element_size), device_alignment);
  asked_ = std::min(saturating_add(asked_, most), too_large / 16);
  const std::size_t total = saturating_add(taken_, bytes);
  if (total > most_taken_ && total <= budget_.limit(memory_kind::device)) most_taken_ = total;
  has_refused_ = true;
  join_blocks();
  if (blocks_.empty() || bytes > size_of(blocks_.back()) - offset_) grow(bytes, total);
  has_refused_ = false;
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

// Where memory is too short to grow ahead, every chunk would otherwise free and allocate.
void scratch::join_blocks() try {
  const std::size_t total = std::exchange(last_taken_, 0);
  if (blocks_.size() < 2 || total <= size_of(blocks_.back())) return;
  if (total > budget_.room(memory_kind::device)) free_finished_blocks();
  blocks_.push_back(budget_.take(memory_kind::device, total));
} catch (const error& failure) {
  if (failure.code() != errc::out_of_memory) throw;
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
  last_taken_ = std::exchange(taken_, 0);
  asked_ = 0;
}

void scratch::remember(std::uint64_t job, std::size_t items, const scratch_sample& seen) {
  constexpr std::size_t most_jobs = 4096;  // A program may name every job anew.
  const std::lock_guard lock(mutex_);
  if (seen.bytes > saturating_multiply(items, budget_.limit(memory_kind::device))) {
    histories_.erase(job);
    return;
  }
  if (histories_.size() > most_jobs) histories_.clear();
  histories_.try_emplace(job, scratch_history{seen, seen}).first->second.add(seen);
  remembers_any_ = true;
}

void scratch::forget(std::uint64_t job) {
  const std::lock_guard lock(mutex_);
  histories_.erase(job);
}

std::optional<scratch_history> scratch::history_of(std::uint64_t job) const {
  const std::lock_guard lock(mutex_);
  const auto found = histories_.find(job);
  return found != histories_.end() ? std::optional(found->second) : std::nullopt;
}

std::size_t scratch::room() const {
  return budget_.room(memory_kind::device) + pool_.held(memory_kind::device) + held();
}

std::size_t scratch::capacity() const {
  const std::lock_guard lock(mutex_);
  return blocks_.empty() ? 0 : size_of(blocks_.back());
}

void scratch::reserve(std::size_t bytes) {
  if (bytes <= capacity()) return;
  allocation block = budget_.take(memory_kind::device, bytes);
  const std::lock_guard lock(mutex_);
  blocks_.push_back(std::move(block));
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
