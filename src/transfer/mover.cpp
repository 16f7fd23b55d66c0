#include "transfer/mover.hpp"

#include <algorithm>
#include <new>
#include <set>
#include <utility>

#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

constexpr std::size_t most_queued = 256;
constexpr std::size_t misses_worth_asking = 2;

// The application's threads go on meanwhile, so the stepper gives its core up sooner than a caller.
patience stepper_patience(const device_description& device) {
  return device.blocking_sync ? sleepy : patience{1e-3, 1.0 / 16};
}

/// The application's own exceptions stay as they are.
std::exception_ptr explained(const std::exception_ptr& thrown, const transfer& moved) noexcept try {
  std::rethrow_exception(thrown);
} catch (const error& failure) {
  return std::make_exception_ptr(moved.explain(failure));
} catch (...) {
  return thrown;
}

}  // namespace

mover::mover(linked_device device, stream_order& order, memory_budget& budget, block_pool& pool,
             team& helpers)
    : device_(device),
      order_(order),
      budget_(budget),
      pool_(pool),
      pipeline_(device, helpers),
      queued_runs_(device, order),
      stepper_(helpers, stepper_patience(device.description)) {}

mover::~mover() {
  if (const device_scope scope{device_.memory, std::nothrow}) finish_all();
  for (const queued_transfer& each : queued_) retire(each, true);
}

mover::queued_transfer mover::last_on(std::optional<queue> stream) const {
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(queued_.rbegin(), queued_.rend(), [&](const auto& each) {
    return each.stream == stream && each.thread == std::this_thread::get_id();
  });
  if (found == queued_.rend()) return {};
  return {nullptr, found->memory, found->stream, nullptr, found->end};
}

lease mover::take_memory(const transfer_shape& shape, std::optional<queue> stream) {
  retire_ended(misses_worth_asking);
  pool_.check(shape.need);
  for (;; wait_for_memory()) {
    const queued_transfer earlier = last_on(stream);
    if (has_queued() && !pool_.has_room_for(shape.need, earlier.memory)) continue;
    const bool may_get_more = has_queued() || rings_in_use_ != 0;
    try {
      lease taken = pool_.take(shape.need, earlier.memory);
      // The stream may be a new one with the handle of one that has been destroyed.
      if (earlier.end && !taken.is_empty()) device_.link.wait(*stream, *earlier.end);
      return taken;
    } catch (const error& failure) {
      if (failure.code() != errc::out_of_memory || !(may_get_more || rings_in_use_ != 0)) throw;
    }
  }
}

lease mover::prepare(const transfer_shape& shape) {
  lease taken = take_memory(shape, std::nullopt);
  pipeline_.prepare(shape, taken[memory_kind::pinned]);
  return taken;
}

lease mover::take_ring(std::size_t bytes) {
  if (bytes == 0) return {};
  retire_ended(misses_worth_asking);
  return pool_.take_without_freeing(bytes);
}

void mover::move_as_one(transfer& moved, const lease& ring, queue stream,
                        const std::function<void(std::size_t)>& meanwhile) {
  std::byte* const pinned = ring[memory_kind::pinned];
  ++rings_in_use_;
  const auto count_down = [](std::atomic<std::size_t>* count) { --*count; };
  const std::unique_ptr<std::atomic<std::size_t>, decltype(count_down)> use(&rings_in_use_,
                                                                            count_down);
  is_one_block(moved.shape())
      ? move_in_one_block(moved, pinned, stream, device_, order_, stepper_.helpers(), meanwhile)
      : move_behind_flags(moved, pinned, stream, device_, order_, stepper_, meanwhile);
}

void mover::provide_flags() {
  if (held() != 0) return;
  allocation made =
      take_with_room_to_grow(budget_, memory_kind::pinned, most_queued * sizeof(transfer_flags), 0,
                             [this] { return pool_.release_idle(memory_kind::pinned); });
  const std::lock_guard lock(mutex_);
  if (flag_memory_) return pool_.adopt(std::move(made));  // Freeing it would wait for the card.
  flag_memory_ = std::move(made);
  for (std::size_t i = 0; i < most_queued; ++i)
    free_flags_.push_back(flag_memory_.get() + i * sizeof(transfer_flags));
}

lease mover::prepare_queued(const transfer_shape& shape, queue stream) {
  if (queued_pipeline::has_host_steps(shape)) provide_flags();
  return take_memory(shape, stream);
}

transfer_flags* mover::take_place(bool with_flags) {
  for (;; wait_for_memory()) {
    if (with_flags) provide_flags();
    const std::lock_guard lock(mutex_);
    if (queued_count_ == most_queued || (with_flags && !flag_memory_)) continue;
    ++queued_count_;
    if (!with_flags) return nullptr;
    auto* const flags = new (free_flags_.back()) transfer_flags;
    free_flags_.pop_back();
    return flags;
  }
}

std::weak_ptr<const host_steps> mover::enqueue(std::shared_ptr<transfer> moved, lease memory,
                                               queue stream) {
  const transfer_shape& shape = moved->shape();
  transfer_flags* const flags = take_place(queued_pipeline::has_host_steps(shape));
  queued_transfer added{std::move(moved), std::move(memory), stream};
  added.steps = std::make_shared<host_steps>(*added.moved, flags, stepper_.helpers(), false);
  try {
    if (flags != nullptr) stepper_.take_on(added.steps);
    queued_pipeline of_copy(device_, order_);
    (shape.computes ? queued_runs_ : of_copy)
        .enqueue(*added.steps, added.memory[memory_kind::pinned], stream);
    added.end = order_.mark_end_of(stream);
  } catch (...) {
    // What has been queued runs to its end: a kernel must not start on half an upload.
    if (shape.computes) drain_quietly(device_.link);
    drain_quietly(device_.link, stream);
    const std::lock_guard lock(mutex_);
    retire(added, true);
    throw;
  }
  const std::lock_guard lock(mutex_);
  return queued_.emplace_back(std::move(added)).steps;
}

// With the lock held.
void mover::retire(const queued_transfer& ended, bool cancel) noexcept {
  host_steps& steps = *ended.steps;
  steps.release(cancel);
  if (steps.flags != nullptr) free_flags_.push_back(reinterpret_cast<std::byte*>(steps.flags));
  const std::exception_ptr failure =
      steps.failure() ? steps.failure() : ended.moved->late_failure();
  if (failure && !late_failure_) late_failure_ = explained(failure, *ended.moved);
  --queued_count_;
}

bool mover::retire_ended(std::size_t most_misses) {
  if (!has_queued()) return false;
  const std::lock_guard lock(mutex_);
  const std::size_t before = queued_.size();
  std::size_t misses = 0;
  for (auto each = queued_.begin(); each != queued_.end() && misses < most_misses;) {
    if (device_.link.reached(*each->end)) {
      retire(*each, false);
      each = queued_.erase(each);
    } else {
      ++misses;
      ++each;
    }
  }
  return queued_.size() != before;
}

// For any, and not the oldest: that one's stream may be waiting for this very thread.
void mover::wait_for_memory() {
  const std::size_t queued = queued_count_;
  const std::size_t rings = rings_in_use_;
  const auto is_unchanged = [&] { return queued_count_ == queued && rings_in_use_ == rings; };
  backoff idle(device_.description.waiting());
  while (queued + rings != 0 && !retire_ended(too_large) && is_unchanged()) idle.pause();
}

bool mover::is_busy_beside(queue stream) const {
  const std::lock_guard lock(mutex_);
  return std::any_of(queued_.begin(), queued_.end(),
                     [=](const queued_transfer& each) { return each.stream != stream; });
}

std::size_t mover::rings_held_beside(queue stream) {
  if (!is_busy_beside(stream)) return 0;
  retire_ended(misses_worth_asking);
  std::set<queue> others;
  const std::lock_guard lock(mutex_);
  for (const queued_transfer& each : queued_) {
    if (each.stream != stream && each.memory[memory_kind::pinned] != nullptr)
      others.insert(each.stream);
  }
  return others.size();
}

void mover::finish_all() noexcept {
  std::vector<stream_order::mark> ends;
  std::unique_lock lock(mutex_);
  for (const queued_transfer& each : queued_) ends.push_back(each.end);
  for (const stream_order::mark& end : ends) {
    lock.unlock();
    std::optional<error> failure;
    try {
      device_.link.await(*end);
    } catch (const error& thrown) {
      failure = thrown;
    }
    lock.lock();
    const auto found = std::find_if(queued_.begin(), queued_.end(),
                                    [&](const queued_transfer& each) { return each.end == end; });
    if (found == queued_.end()) continue;
    if (failure && !late_failure_)
      late_failure_ = std::make_exception_ptr(found->moved->explain(*failure));
    retire(*found, failure.has_value());
    queued_.erase(found);
  }
}

void mover::throw_late_failure() {
  const std::lock_guard lock(mutex_);
  if (late_failure_) std::rethrow_exception(std::exchange(late_failure_, nullptr));
}

std::size_t mover::held() const {
  const std::lock_guard lock(mutex_);
  return size_of(flag_memory_);
}

void mover::release_memory() noexcept {
  allocation freed;  // After the lock, since that waits for the card.
  const std::lock_guard lock(mutex_);
  if (has_queued()) return;
  free_flags_.clear();
  freed = std::move(flag_memory_);
}

}  // namespace xferkit::detail
