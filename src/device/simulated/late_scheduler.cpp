#include "device/simulated/late_scheduler.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "platform/threads.hpp"

namespace xferkit::detail {
namespace {

constexpr std::array own_queues{queue::upload, queue::compute, queue::download};

}  // namespace

late_scheduler::late_scheduler(std::uint64_t seed) : random_(seed) {
  for (const queue own : own_queues) make_blocking(own);
  thread_ = start_thread({}, [this] { serve(); });
}

late_scheduler::~late_scheduler() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  asked_.notify_one();
  thread_.join();
}

late_scheduler::stream& late_scheduler::stream_of(queue on) {
  const bool per_thread = on == queue::per_thread;
  const auto [found, is_new] =
      streams_.try_emplace({on, per_thread ? std::this_thread::get_id() : std::thread::id()});
  if (is_new) {
    // Unequal odds starve one queue or another, depending on the seed.
    found->second.weight = 1U << (random_() % 4 * 2);
    found->second.blocking = per_thread;
  }
  return found->second;
}

void late_scheduler::make_blocking(queue stream) {
  const std::lock_guard lock(mutex_);
  stream_of(stream).blocking = true;
}

void late_scheduler::share_one_hardware_queue() {
  const std::lock_guard lock(mutex_);
  one_hardware_queue_ = true;
}

// The legacy stream and the blocking ones wait for each other.
const late_scheduler::mark& late_scheduler::push(queue on, step added) {
  stream& target = stream_of(on);
  for (const auto& [key, other] : streams_) {
    const bool follows =
        on == queue::legacy ? other.blocking : target.blocking && key.first == queue::legacy;
    if (follows && !other.steps.empty()) added.follows.push_back(other.steps.back().end);
  }
  if (one_hardware_queue_ && last_added_) added.follows.push_back(last_added_);
  added.number = ++steps_added_;
  return last_added_ = target.steps.emplace_back(std::move(added)).end;
}

void late_scheduler::add(queue on, std::function<void()> call) {
  const std::lock_guard lock(mutex_);
  push(on, {std::move(call)});
}

void late_scheduler::add(queue on, std::vector<work> listed) {
  const std::lock_guard lock(mutex_);
  for (work& each : listed) push(on, {std::move(each.call), {}, each.counter, each.value});
}

void late_scheduler::wait_for_flag(queue on, const flag& counter, std::uint32_t value) {
  const std::lock_guard lock(mutex_);
  push(on, {nullptr, {}, &counter, value});
}

event late_scheduler::create_event() {
  const std::lock_guard lock(mutex_);
  events_.push_back(std::make_shared<progress>(progress{true, {}}));
  return event{events_.size() - 1};
}

void late_scheduler::record(event marker, queue on) {
  const std::lock_guard lock(mutex_);
  events_[static_cast<std::size_t>(marker)] = push(on, {});
}

void late_scheduler::wait(queue on, event marker) {
  const std::lock_guard lock(mutex_);
  push(on, {nullptr, {events_[static_cast<std::size_t>(marker)]}});
}

bool late_scheduler::reached(event marker) {
  std::unique_lock lock(mutex_);
  const mark asked = events_[static_cast<std::size_t>(marker)];
  if (!asked->ended) {
    if (allowed_steps_ == 0) allowed_steps_ = 1 + static_cast<unsigned>(random_() % 8);
    asked_.notify_one();
    moved_.wait_for(lock, std::chrono::milliseconds(1), [this] { return allowed_steps_ == 0; });
  }
  rethrow_failure();
  return asked->ended;
}

void late_scheduler::run_until(const mark& awaited, std::unique_lock<std::mutex>& lock) {
  if (awaited->ended) return;
  awaited_.push_back(awaited);
  asked_.notify_one();
  moved_.wait(lock, [&] { return awaited->ended; });
}

void late_scheduler::await(event marker) {
  std::unique_lock lock(mutex_);
  run_until(mark(events_[static_cast<std::size_t>(marker)]), lock);
  rethrow_failure();
}

double late_scheduler::seconds_between(event first, event second) {
  const std::lock_guard lock(mutex_);
  return std::chrono::duration<double>(events_[static_cast<std::size_t>(second)]->time -
                                       events_[static_cast<std::size_t>(first)]->time)
      .count();
}

void late_scheduler::synchronize(queue on) {
  std::unique_lock lock(mutex_);
  const std::deque<step>& steps = stream_of(on).steps;
  if (!steps.empty()) run_until(mark(steps.back().end), lock);
  rethrow_failure();
}

void late_scheduler::synchronize_all() {
  std::unique_lock lock(mutex_);
  for (const auto& [key, each] : streams_) {
    if (!each.steps.empty()) run_until(mark(each.steps.back().end), lock);
  }
  rethrow_failure();
}

void late_scheduler::rethrow_failure() {
  if (failure_ && failure_owner_ == std::this_thread::get_id())
    std::rethrow_exception(std::exchange(failure_, nullptr));
}

bool late_scheduler::wanted() const {
  return allowed_steps_ > 0 || !awaited_.empty();
}

bool late_scheduler::is_own(const stream& some) {
  return std::any_of(own_queues.begin(), own_queues.end(),
                     [&](queue own) { return &stream_of(own) == &some; });
}

late_scheduler::stream* late_scheduler::draw_stream() {
  stream* drawn = nullptr;
  unsigned odds = 0;
  for (auto& [key, each] : streams_) {
    if (each.steps.empty()) continue;
    const step& next = each.steps.front();
    const auto has_ended = [](const mark& earlier) { return earlier->ended; };
    if (!std::all_of(next.follows.begin(), next.follows.end(), has_ended)) continue;
    if (next.counter != nullptr && *next.counter < next.value) continue;
    odds += each.weight;
    if (random_() % odds < each.weight) drawn = &each;
  }
  return drawn;
}

void late_scheduler::run_front(stream& drawn, std::unique_lock<std::mutex>& lock) {
  step& next = drawn.steps.front();
  const bool cancelled = failed_step_ != 0 && next.number > failed_step_ && is_own(drawn);
  if (next.call && !cancelled) {
    std::exception_ptr thrown;
    lock.unlock();
    try {
      next.call();
    } catch (...) {
      thrown = std::current_exception();
    }
    lock.lock();
    if (thrown) {
      failure_ = std::move(thrown);
      failure_owner_ = next.owner;
      failed_step_ = next.number;
    }
  }
  *next.end = {true, std::chrono::steady_clock::now()};
  drawn.steps.pop_front();
}

void late_scheduler::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    asked_.wait(lock, [this] { return stopping_ || wanted(); });
    if (stopping_) return;
    if (stream* drawn = draw_stream()) {
      run_front(*drawn, lock);
      if (allowed_steps_ > 0) --allowed_steps_;
    } else {
      allowed_steps_ = 0;
      if (wanted()) asked_.wait_for(lock, std::chrono::microseconds(20));  // For a flag.
    }
    const auto is_empty = [this](queue own) { return stream_of(own).steps.empty(); };
    if (std::all_of(own_queues.begin(), own_queues.end(), is_empty)) failed_step_ = 0;
    const auto ended = std::remove_if(awaited_.begin(), awaited_.end(),
                                      [](const mark& each) { return each->ended; });
    const bool any_ended = ended != awaited_.end();
    awaited_.erase(ended, awaited_.end());
    if (any_ended || allowed_steps_ == 0) moved_.notify_all();
  }
}

}  // namespace xferkit::detail
