#include "transfer/host_stepper.hpp"

#include <algorithm>
#include <utility>

#include "platform/threads.hpp"

namespace xferkit::detail {
namespace {

constexpr double seconds_without_caller = 2e-3;

}  // namespace

void step_list::add(const std::vector<segment>& segments, std::uint32_t needs,
                    std::uint32_t needs_drained, std::optional<std::size_t> closed_part) {
  step& before = steps_.back();
  step& added = steps_.emplace_back();
  added.segments = segments;
  added.needs = needs;
  added.needs_drained = needs_drained;
  added.closed_part = closed_part;
  before.next = &added;
}

// After a failure the steps still count, so that the streams go on, but they write nothing.
bool host_steps::has_failed(direction way) const {
  return way == direction::down && (failure_ || moved.late_failure());
}

bool host_steps::start_steps(direction way) {
  step_list& list = way == direction::up ? up : down;
  const flag& by_device = (way == direction::up ? flags->up : flags->down).by_device;
  const step_list::step* const before = list.last_started_;
  for (step_list::step* next = list.last_started_->next;
       next != nullptr && !cancelled_ && by_device >= next->needs &&
       flags->down.by_host >= next->needs_drained;
       next = next->next) {
    list.last_started_ = next;
    if (has_failed(way)) continue;
    if (!since_first_step_) {
      since_first_step_.emplace();
      // The thread that queued the work goes on, and needs a core.
      const std::size_t spare = has_caller || helpers_.size() < 3 ? 0 : 1;
      threads_ = std::min(moved.begin_host_steps(), helpers_.size() - spare);
    }
    team* const sharing = threads_ > 1 ? &helpers_ : nullptr;
    if (sharing != nullptr) {
      helpers_.rest(false);
      helpers_.employ(threads_);
    }
    for (const segment& each : next->segments) start_host_step(each, way, sharing, next->pending);
    if (sharing == nullptr) break;  // It has ended, and the device should hear of that first.
  }
  return list.last_started_ != before;
}

bool host_steps::end_steps(direction way) {
  step_list& list = way == direction::up ? up : down;
  const step_list::step* const before = list.last_ended_;
  while (list.last_ended_ != list.last_started_ && list.last_ended_->next.load()->pending == 0) {
    list.last_ended_ = list.last_ended_->next;
    for (const segment& each : list.last_ended_->segments) bytes_done_ += each.bytes;
    try {
      const auto& ticket = list.last_ended_->closed_part;
      if (ticket && !has_failed(way)) moved.finish_part(*ticket);
    } catch (...) {
      failure_ = std::current_exception();
    }
    ++(way == direction::up ? flags->up : flags->down).by_host;
  }
  return list.last_ended_ != before;
}

bool host_steps::is_done() const {
  const bool cancelled = cancelled_;
  const auto has_ended = [cancelled](const step_list& list) {
    return list.last_ended_ == list.last_started_ &&
           (cancelled || list.last_started_->next == nullptr);
  };
  return complete_ && has_ended(up) && has_ended(down);
}

bool host_steps::advance() {
  constexpr std::uint32_t past_every_step = 1U << 30;
  if (advancing_.exchange(true, std::memory_order_acquire)) return false;
  bool advanced = false;
  if (!is_released()) {
    for (const direction way : {direction::down, direction::up}) {
      advanced = start_steps(way) || advanced;
      advanced = end_steps(way) || advanced;
    }
    if (is_done()) {
      flags->up.by_host = flags->down.by_host = past_every_step;
      if (since_first_step_ && !cancelled_) moved.end_host_steps(since_first_step_->seconds());
      released_ = true;
    }
  }
  advancing_.store(false, std::memory_order_release);
  return advanced;
}

bool host_steps::advance_as_caller() {
  caller_came_.store(true, std::memory_order_relaxed);
  return advance();
}

bool host_steps::is_attended() {
  if (!has_caller) return false;
  if (caller_came_.exchange(false, std::memory_order_relaxed)) since_caller_came_ = {};
  return since_caller_came_.seconds() < seconds_without_caller;
}

void host_steps::release(bool cancel) noexcept {
  if (cancel) cancelled_ = true;
  complete_ = true;
  for (backoff idle(sleepy); !is_released();) {
    if (!advance() && !helpers_.help(urgency::fill)) idle.pause();
  }
}

host_stepper::~host_stepper() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  any_arrived_ = true;
  woken_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void host_stepper::take_on(std::shared_ptr<host_steps> steps) {
  const std::lock_guard lock(mutex_);
  if (!thread_.joinable()) thread_ = start_thread(helpers_.cpus(), [this] { serve(); });
  arrived_.push_back(std::move(steps));
  any_arrived_ = true;
  woken_.notify_one();
}

void host_stepper::serve() {
  std::vector<std::shared_ptr<host_steps>> active;
  backoff idle(patience_);
  std::unique_ptr<team::call> in_progress;
  for (bool is_needed = false;;) {
    if (!is_needed || any_arrived_) {
      std::unique_lock lock(mutex_);
      const auto has_news = [&] { return stopping_ || !arrived_.empty(); };
      active.empty() ? woken_.wait(lock, has_news)
                     : void(woken_.wait_for(
                           lock, std::chrono::duration<double>(seconds_without_caller), has_news));
      if (stopping_) return;
      active.insert(active.end(), arrived_.begin(), arrived_.end());
      arrived_.clear();
      any_arrived_ = false;
      idle.reset();
    }
    bool advanced = false;
    is_needed = false;
    for (const auto& steps : active) {
      if (steps->is_attended()) continue;
      advanced = steps->advance() || advanced;
      is_needed = is_needed || !steps->is_released();
    }
    const auto is_released = [](const auto& steps) { return steps->is_released(); };
    active.erase(std::remove_if(active.begin(), active.end(), is_released), active.end());
    if (!is_needed) {
      in_progress.reset();
      continue;
    }
    if (!in_progress) in_progress = std::make_unique<team::call>(helpers_);
    advanced || helpers_.help(urgency::fill) ? idle.reset() : idle.pause();
  }
}

}  // namespace xferkit::detail
