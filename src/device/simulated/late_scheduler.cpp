#include "device/simulated/late_scheduler.hpp"

#include <algorithm>
#include <utility>

namespace xferkit::detail {

late_scheduler::late_scheduler(std::uint64_t seed) : random_(seed) {
  // Unequal odds starve one queue or another, depending on the seed.
  for (unsigned& weight : weights_) weight = 1U << (random_() % 4 * 2);
  thread_ = std::thread([this] { serve(); });
}

late_scheduler::~late_scheduler() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  asked_.notify_one();
  thread_.join();
}

std::deque<late_scheduler::step>& late_scheduler::steps_of(queue on) {
  return queues_[static_cast<std::size_t>(on)];
}

late_scheduler::event_state& late_scheduler::state_of(event marker) {
  return events_[static_cast<std::size_t>(marker)];
}

void late_scheduler::add(queue on, std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  steps_of(on).push_back({std::move(work)});
}

event late_scheduler::create_event() {
  const std::lock_guard lock(mutex_);
  events_.emplace_back();
  return event{events_.size() - 1};
}

void late_scheduler::record(event marker, queue on) {
  const std::lock_guard lock(mutex_);
  event_state& state = state_of(marker);
  steps_of(on).push_back({nullptr, nullptr, &state, ++state.recorded});
}

void late_scheduler::wait(queue on, event marker) {
  const std::lock_guard lock(mutex_);
  event_state& state = state_of(marker);
  steps_of(on).push_back({nullptr, &state, nullptr, state.recorded});
}

bool late_scheduler::reached(event marker) {
  std::unique_lock lock(mutex_);
  const event_state& state = state_of(marker);
  if (state.reached != state.recorded) {
    if (allowed_steps_ == 0) allowed_steps_ = 1 + static_cast<unsigned>(random_() % 8);
    asked_.notify_one();
    moved_.wait_for(lock, std::chrono::milliseconds(1), [this] { return allowed_steps_ == 0; });
  }
  rethrow_failure();
  return state.reached == state.recorded;
}

double late_scheduler::seconds_between(event first, event second) {
  const std::lock_guard lock(mutex_);
  return std::chrono::duration<double>(state_of(second).time - state_of(first).time).count();
}

void late_scheduler::synchronize(queue on) {
  std::unique_lock lock(mutex_);
  if (!steps_of(on).empty()) {
    draining_ = on;
    asked_.notify_one();
    moved_.wait(lock, [&] { return steps_of(on).empty(); });
    draining_.reset();
  }
  rethrow_failure();
}

void late_scheduler::rethrow_failure() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

bool late_scheduler::wanted() {
  return allowed_steps_ > 0 || (draining_ && !steps_of(*draining_).empty());
}

std::deque<late_scheduler::step>* late_scheduler::draw_queue() {
  std::deque<step>* drawn = nullptr;
  unsigned odds = 0;
  for (std::size_t i = 0; i < queues_.size(); ++i) {
    if (queues_[i].empty()) continue;
    const step& next = queues_[i].front();
    if (next.waits_for != nullptr && next.waits_for->reached < next.ticket) continue;
    odds += weights_[i];
    if (random_() % odds < weights_[i]) drawn = &queues_[i];
  }
  return drawn;
}

void late_scheduler::run_front(std::deque<step>& steps, std::unique_lock<std::mutex>& lock) {
  step& next = steps.front();
  if (next.work && !cancelling_) {
    std::exception_ptr thrown;
    lock.unlock();
    try {
      next.work();
    } catch (...) {
      thrown = std::current_exception();
    }
    lock.lock();
    if (thrown) {
      failure_ = std::move(thrown);
      cancelling_ = true;
    }
  }
  if (next.marks != nullptr) {
    next.marks->reached = std::max(next.marks->reached, next.ticket);
    next.marks->time = std::chrono::steady_clock::now();
  }
  steps.pop_front();
}

void late_scheduler::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    asked_.wait(lock, [this] { return stopping_ || wanted(); });
    if (stopping_) return;
    if (std::deque<step>* steps = draw_queue()) run_front(*steps, lock);
    if (allowed_steps_ > 0) --allowed_steps_;
    const auto is_empty = [](const std::deque<step>& steps) { return steps.empty(); };
    if (std::all_of(queues_.begin(), queues_.end(), is_empty)) {
      allowed_steps_ = 0;
      cancelling_ = false;
    }
    if (!wanted()) moved_.notify_one();
  }
}

}  // namespace xferkit::detail
