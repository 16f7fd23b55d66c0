#include "platform/team.hpp"

#include <exception>
#include <system_error>
#include <utility>

#include "platform/locality.hpp"
#include "platform/openmp.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

std::uint64_t bit(std::size_t index) {
  return std::uint64_t{1} << index;
}

}  // namespace

team::team(std::size_t threads, team_settings settings)
    : size_(std::clamp<std::size_t>(threads, 1, most_threads)),
      settings_(std::move(settings)),
      board_(std::make_shared<task_board>(settings_.spin_seconds)) {}

team::~team() {
  stopping_ = true;
  for (std::size_t i = 0; i < started_; ++i) {
    { const std::lock_guard lock(workers_[i].mutex); }
    workers_[i].woken.notify_one();
    workers_[i].thread.join();
  }
}

void team::employ(std::size_t threads) {
  const std::size_t wanted = std::clamp<std::size_t>(threads, 1, size_) - 1;
  if (employed_ != wanted) employed_ = wanted;
  if (started_ >= wanted || settings_.pool) return;
  const std::lock_guard lock(starting_);
  try {
    for (; started_ < wanted; ++started_) {
      workers_[started_].thread = std::thread([this, index = started_.load()] { serve(index); });
    }
  } catch (const std::system_error&) {
    employed_ = started_.load();  // Fewer threads do the same work.
  }
}

// An OpenMP team spins for milliseconds after a region, on the very cores that workers would need.
void team::lead(std::size_t threads, const std::function<void()>& body) {
  threads = std::clamp<std::size_t>(threads, 1, size_);
  const std::size_t lent = settings_.use_openmp && threads > 1 ? openmp_team_size() : 0;
  if (lent < 2 || lent > size_) {
    employ(threads);
    return body();
  }
  const std::size_t guests = std::min(lent, threads) - 1;
  employ(threads - guests);
  guests_ = guests;
  std::exception_ptr failure;
  stopwatch since_end;
  run_on_openmp_team([&](std::size_t number) {
    if (number != 0) return number <= guests ? serve_as_guest() : void();
    try {
      body();
    } catch (...) {
      failure = std::current_exception();
    }
    guests_ = 0;
    call_guests();
    since_end = {};
  });
  if (since_end.seconds() > task_board::interrupted_seconds) ++board_->interruptions;
  if (failure) std::rethrow_exception(failure);
}

void team::serve_as_guest() {
  while (guests_ != 0) {
    board_->serve([this] { return guests_.load(std::memory_order_relaxed) != 0; }, [] {});
    if (guests_ == 0) return;
    std::unique_lock lock(guest_mutex_);
    guests_asleep_ = true;
    if (guests_ != 0) guests_woken_.wait(lock);
  }
}

void team::call_guests() {
  if (!guests_asleep_ || !guests_asleep_.exchange(false)) return;
  { const std::lock_guard lock(guest_mutex_); }
  guests_woken_.notify_all();
}

void team::rest(bool resting) {
  if (board_->resting != resting) board_->resting = resting;
}

void team::post(urgency level, const task& whole, std::size_t grain) {
  whole.pending->fetch_add(divide_up(whole.count, grain), std::memory_order_relaxed);
  task share = whole;
  for (std::size_t done = 0; done < whole.count; done += grain) {
    share.first = whole.first + done;
    share.count = std::min(grain, whole.count - done);
    while (!board_->add(level, share)) {
      call_helpers();
      help(level);
    }
  }
  call_helpers();
}

void team::finish(const std::atomic<std::size_t>& pending) {
  backoff idle({1e-3, eager.sleep_share});
  while (pending.load(std::memory_order_acquire) != 0) {
    if (!help(urgency::compute)) idle.pause();
  }
}

std::uint64_t team::employed_bits() const {
  return bit(employed_.load(std::memory_order_relaxed)) - 1;
}

// Waking costs the waker a system call, so the caller wakes at most one worker, and workers who
// find work wake the rest.
void team::call_helpers() {
  if (board_->resting.load(std::memory_order_relaxed)) return;
  call_guests();
  if (settings_.pool) return borrow_threads();
  if ((asleep_ & employed_bits()) != employed_bits()) return;
  wakings_left_ = static_cast<std::ptrdiff_t>(employed_.load());
  wake(1);
}

void team::borrow_threads() {
  // Counts the thread as given back even if the pool drops the task unrun.
  const auto give_back = [board = board_](const void*) { --board->borrowed; };
  for (std::size_t asked = board_->borrowed; asked < employed_; ++asked) {
    try {
      ++board_->borrowed;
      settings_.pool(
          [board = board_, loan = std::shared_ptr<const void>(nullptr, give_back)]() mutable {
            board->serve([] { return true; }, [] {});
            loan.reset();
          });
    } catch (...) {
      return;  // Fewer threads do the same work.
    }
  }
}

void team::wake(std::size_t count) {
  for (std::uint64_t asleep = 0; count != 0 && (asleep = asleep_ & employed_bits()) != 0;) {
    const auto index = static_cast<std::size_t>(__builtin_ctzll(asleep));
    if ((asleep_.fetch_and(~bit(index)) & bit(index)) == 0) continue;
    {
      const std::lock_guard lock(workers_[index].mutex);
      workers_[index].since_called = stopwatch();
    }
    workers_[index].woken.notify_one();
    --count;
  }
}

void team::serve(std::size_t index) {
  confine_this_thread(index < settings_.near_cpus.size() ? settings_.near_cpus : settings_.cpus);
  const auto wanted = [&] {
    return index < employed_.load(std::memory_order_relaxed) && !stopping_;
  };
  while (!stopping_) {
    board_->serve(wanted, [this] { wake(1); });
    std::unique_lock lock(workers_[index].mutex);
    asleep_ |= bit(index);
    workers_[index].woken.wait(lock, [&] { return stopping_ || (asleep_ & bit(index)) == 0; });
    const auto& called = workers_[index].since_called;
    if (called && called->seconds() > task_board::interrupted_seconds) ++board_->interruptions;
    workers_[index].since_called.reset();
    lock.unlock();
    if (wakings_left_.fetch_sub(2) > 0) wake(2);
  }
}

void driver_backoff::end_round(bool moved) {
  constexpr double rest_after_seconds = 2e-3;
  if (moved || helpers_.help(urgency::fill)) {
    idle_.reset();
    // Working alone may cost as much time as sleeping did.
    if (!busy_since_ || busy_since_->seconds() < longest_wait_seconds_ * patience_.sleep_share / 2)
      return;
    busy_since_.reset();
    longest_wait_seconds_ = 0;
    helpers_.rest(false);
    return helpers_.call_helpers();
  }
  idle_.pause();
  if (!busy_since_ && idle_.waited_seconds() < rest_after_seconds) return;
  if (!busy_since_) helpers_.rest(true);
  busy_since_.emplace();
  longest_wait_seconds_ = std::max(longest_wait_seconds_, idle_.waited_seconds());
}

}  // namespace xferkit::detail
