#include "transfer/host_stepper.hpp"

#include <algorithm>
#include <utility>

#include "platform/locality.hpp"

namespace xferkit::detail {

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

host_stepper::~host_stepper() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  woken_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void host_stepper::take_on(host_steps& steps) {
  const std::lock_guard lock(mutex_);
  if (!thread_.joinable()) thread_ = std::thread([this] { serve(); });
  arrived_.push_back(&steps);
  any_arrived_ = true;
  woken_.notify_one();
}

// After a failure the steps still count, so that the streams go on, but they write nothing.
bool host_stepper::advance(host_steps& steps, direction way) {
  step_list& list = way == direction::up ? steps.up : steps.down;
  flag_pair& flags = way == direction::up ? steps.flags->up : steps.flags->down;
  const auto has_failed = [&] {
    return way == direction::down && (steps.failure || steps.moved->late_failure());
  };
  bool advanced = false;
  for (step_list::step* next = list.last_started_->next;
       next != nullptr && !steps.cancelled && flags.by_device >= next->needs &&
       steps.flags->down.by_host >= next->needs_drained;
       next = next->next) {
    list.last_started_ = next;
    advanced = true;
    if (has_failed()) continue;
    helpers_.rest(false);
    helpers_.employ(steps.threads);
    for (const segment& each : next->segments) start_host_step(each, way, helpers_, next->pending);
  }
  while (list.last_ended_ != list.last_started_ && list.last_ended_->next.load()->pending == 0) {
    list.last_ended_ = list.last_ended_->next;
    advanced = true;
    try {
      const auto& ticket = list.last_ended_->closed_part;
      if (ticket && !has_failed()) steps.moved->finish_part(*ticket);
    } catch (...) {
      steps.failure = std::current_exception();
    }
    ++flags.by_host;
  }
  return advanced;
}

bool host_stepper::is_done(const host_steps& steps) {
  const bool cancelled = steps.cancelled;
  const auto has_ended = [cancelled](const step_list& list) {
    return list.last_ended_ == list.last_started_ &&
           (cancelled || list.last_started_->next == nullptr);
  };
  return steps.complete && has_ended(steps.up) && has_ended(steps.down);
}

void host_stepper::serve() {
  constexpr std::uint32_t past_every_step = 1U << 30;
  confine_this_thread(helpers_.cpus());
  std::vector<host_steps*> active;
  backoff idle(patience_);
  while (true) {
    if (active.empty() || any_arrived_) {
      std::unique_lock lock(mutex_);
      woken_.wait(lock, [&] { return stopping_ || !active.empty() || !arrived_.empty(); });
      if (stopping_) return;
      active.insert(active.end(), arrived_.begin(), arrived_.end());
      arrived_.clear();
      any_arrived_ = false;
      idle.reset();
    }
    bool advanced = false;
    for (host_steps*& steps : active) {
      advanced = advance(*steps, direction::down) || advanced;
      advanced = advance(*steps, direction::up) || advanced;
      if (!is_done(*steps)) continue;
      steps->flags->up.by_host = past_every_step;
      steps->flags->down.by_host = past_every_step;
      std::exchange(steps, nullptr)->released = true;
    }
    active.erase(std::remove(active.begin(), active.end(), nullptr), active.end());
    advanced || helpers_.help(urgency::fill) ? idle.reset() : idle.pause();
  }
}

}  // namespace xferkit::detail
