#include "transfer/mover.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

constexpr std::size_t most_queued = 256;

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

mover::mover(const backend& device, stream_order& order, memory_budget& budget, block_pool& pool,
             team& helpers)
    : device_(device),
      order_(order),
      budget_(budget),
      pool_(pool),
      pipeline_(device, helpers),
      queued_pipeline_(device, order),
      stepper_(helpers, stepper_patience(device.description)) {}

mover::~mover() {
  if (const device_scope scope{*device_.memory, std::nothrow}) finish_all();
  while (!queued_.empty()) retire(queued_.begin(), true);
}

const mover::queued_transfer* mover::last_on(std::optional<queue> stream) const {
  const auto found = std::find_if(queued_.rbegin(), queued_.rend(), [&](const auto& each) {
    return each.stream == stream &&
           (stream != queue::per_thread || each.thread == std::this_thread::get_id());
  });
  return found != queued_.rend() ? &*found : nullptr;
}

lease mover::take_memory(const transfer_shape& shape, std::optional<queue> stream) {
  static const lease nothing;
  constexpr std::size_t misses_worth_asking = 2;
  retire_ended(misses_worth_asking);
  pool_.check(shape.need);
  for (;; retire_any()) {
    const queued_transfer* const earlier = last_on(stream);
    const lease& shared = earlier != nullptr ? earlier->memory : nothing;
    if (!queued_.empty() && !pool_.has_room_for(shape.need, shared)) continue;
    try {
      lease taken = pool_.take(shape.need, shared);
      // The stream may be a new one with the handle of one that has been destroyed.
      if (earlier != nullptr && !taken.is_empty()) device_.queues->wait(*stream, *earlier->end);
      return taken;
    } catch (const error& failure) {
      if (failure.code() != errc::out_of_memory || queued_.empty()) throw;
    }
  }
}

lease mover::prepare(const transfer_shape& shape) {
  lease taken = take_memory(shape, std::nullopt);
  pipeline_.prepare(shape, taken[memory_kind::pinned]);
  return taken;
}

lease mover::prepare_queued(const transfer_shape& shape, queue stream) {
  if (queued_.size() == most_queued) retire_any();
  if (!flag_memory_ && queued_pipeline::has_host_steps(shape)) {
    flag_memory_ =
        take_with_room_to_grow(budget_, memory_kind::pinned, most_queued * sizeof(transfer_flags),
                               0, [this] { return pool_.release_idle(memory_kind::pinned); });
    for (std::size_t i = 0; i < most_queued; ++i) {
      free_flags_.push_back(flag_memory_.get() + i * sizeof(transfer_flags));
    }
  }
  return take_memory(shape, stream);
}

void mover::enqueue(std::shared_ptr<transfer> moved, lease memory, queue stream) {
  const position added = queued_.emplace(queued_.end());
  ++queued_count_;
  added->moved = std::move(moved);
  added->memory = std::move(memory);
  added->stream = stream;
  host_steps& steps = added->steps;
  steps.moved = added->moved.get();
  steps.threads = steps.moved->shape().threads;
  try {
    if (queued_pipeline::has_host_steps(steps.moved->shape())) {
      steps.flags = new (free_flags_.back()) transfer_flags;
      free_flags_.pop_back();
      stepper_.take_on(steps);
      added->has_stepper = true;
    }
    queued_pipeline_.enqueue(steps, added->memory[memory_kind::pinned], stream);
    added->end = order_.mark_end_of(stream);
    steps.complete = true;
  } catch (...) {
    // What has been queued runs to its end: a kernel must not start on half an upload.
    if (steps.moved->shape().computes) drain_quietly(*device_.queues);
    drain_quietly(*device_.queues, stream);
    retire(added, true);
    throw;
  }
}

void mover::retire(position ended, bool cancel) noexcept {
  host_steps& steps = ended->steps;
  steps.cancelled = cancel;
  steps.complete = true;
  for (backoff idle(sleepy); ended->has_stepper && !steps.released;) idle.pause();
  if (steps.flags != nullptr) free_flags_.push_back(reinterpret_cast<std::byte*>(steps.flags));
  const std::exception_ptr failure = steps.failure ? steps.failure : ended->moved->late_failure();
  if (failure && !late_failure_) late_failure_ = explained(failure, *ended->moved);
  queued_.erase(ended);
  --queued_count_;
}

bool mover::retire_ended(std::size_t most_misses) {
  const std::size_t before = queued_.size();
  std::size_t misses = 0;
  for (auto next = queued_.begin(); next != queued_.end() && misses < most_misses;) {
    const position each = next++;
    if (device_.queues->reached(*each->end)) {
      retire(each, false);
    } else {
      ++misses;
    }
  }
  return queued_.size() != before;
}

// Not the oldest: that one's stream may be waiting for this very thread.
void mover::retire_any() {
  for (backoff idle(device_.description.waiting()); !retire_ended(too_large);) idle.pause();
}

bool mover::is_busy_beside(queue stream) const {
  return std::any_of(queued_.begin(), queued_.end(),
                     [=](const queued_transfer& each) { return each.stream != stream; });
}

std::vector<stream_order::mark> mover::queued_ends() const {
  std::vector<stream_order::mark> ends;
  ends.reserve(queued_.size());
  for (const queued_transfer& each : queued_) ends.push_back(each.end);
  return ends;
}

void mover::await_quietly(const std::vector<stream_order::mark>& ends) const noexcept {
  try {
    for (const stream_order::mark& end : ends) device_.queues->await(*end);
  } catch (const error&) {
    return;
  }
}

void mover::finish(const std::vector<stream_order::mark>& ends) noexcept {
  for (const stream_order::mark& end : ends) {
    const auto found = std::find_if(queued_.begin(), queued_.end(),
                                    [&](const queued_transfer& each) { return each.end == end; });
    if (found == queued_.end()) continue;
    try {
      device_.queues->await(*end);
      retire(found, false);
    } catch (const error& failure) {
      if (!late_failure_) late_failure_ = std::make_exception_ptr(found->moved->explain(failure));
      retire(found, true);
    }
  }
}

void mover::throw_late_failure() {
  if (late_failure_) std::rethrow_exception(std::exchange(late_failure_, nullptr));
}

void mover::release_memory() noexcept {
  free_flags_.clear();
  flag_memory_.reset();
}

}  // namespace xferkit::detail
