#include "platform/team.hpp"

#include <system_error>
#include <utility>

#include "platform/locality.hpp"
#include "util/arithmetic.hpp"
#include "util/process.hpp"

namespace xferkit::detail {
namespace {

// Long enough to bridge the gaps inside a run and between the runs of a loop.
constexpr double spin_seconds = 500e-6;

std::uint64_t bit(std::size_t index) {
  return std::uint64_t{1} << index;
}

}  // namespace

void backoff::pause() {
  if (++pauses_ % 256 == 0) return std::this_thread::yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

team::team(std::size_t threads, std::vector<int> near_cpus)
    : size_(std::clamp<std::size_t>(threads, 1, most_threads)), near_cpus_(std::move(near_cpus)) {}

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
  if (employed() != wanted + 1) employed_ = wanted;
  try {
    for (; started_ < wanted; ++started_) {
      workers_[started_].thread = std::thread([this, index = started_] { serve(index); });
    }
  } catch (const std::system_error&) {
    employed_ = started_;  // Fewer threads do the same work.
  }
}

void team::post(urgency level, const task& whole, std::size_t grain) {
  whole.pending->fetch_add(divide_up(whole.count, grain), std::memory_order_relaxed);
  task share = whole;
  for (std::size_t done = 0; done < whole.count; done += grain) {
    share.first = whole.first + done;
    share.count = std::min(grain, whole.count - done);
    while (!queues_[static_cast<std::size_t>(level)].push(share)) {
      start_waking();
      help(level);
    }
  }
  start_waking();
}

bool team::help(urgency least) {
  task next;
  for (std::size_t level = 0; level <= static_cast<std::size_t>(least); ++level) {
    if (!queues_[level].pop(next)) continue;
    next.run(next.work, next.first, next.count);
    next.pending->fetch_sub(1, std::memory_order_release);
    return true;
  }
  return false;
}

void team::finish(const std::atomic<std::size_t>& pending) {
  backoff idle;
  while (pending.load(std::memory_order_acquire) != 0) {
    if (!help(urgency::compute)) idle.pause();
  }
}

std::uint64_t team::employed_bits() const {
  return bit(employed() - 1) - 1;
}

bool team::is_awake() const {
  return started_ != 0 && (asleep_ & 1U) == 0;
}

// Waking costs the waker a system call, so the caller wakes at most one worker, and workers who
// find work wake the rest. One that falls asleep just as work arrives only loses time: the caller
// can do any task.
void team::start_waking() {
  if ((asleep_ & employed_bits()) == employed_bits()) wake(1);
}

void team::wake(std::size_t count) {
  for (std::uint64_t asleep = 0; count != 0 && (asleep = asleep_ & employed_bits()) != 0;) {
    const auto index = static_cast<std::size_t>(__builtin_ctzll(asleep));
    if ((asleep_.fetch_and(~bit(index)) & bit(index)) == 0) continue;
    { const std::lock_guard lock(workers_[index].mutex); }
    workers_[index].woken.notify_one();
    --count;
  }
}

void team::sleep(std::size_t index) {
  std::unique_lock lock(workers_[index].mutex);
  asleep_ |= bit(index);
  workers_[index].woken.wait(lock, [&] { return stopping_ || (asleep_ & bit(index)) == 0; });
}

void team::serve(std::size_t index) {
  if (index < near_cpus_.size()) confine_this_thread(near_cpus_);
  while (!stopping_) {
    backoff idle;
    for (stopwatch since_work; index + 1 < employed() && !stopping_;) {
      if (help(urgency::compute)) {
        wake(1);
        since_work = {};
        idle.reset();
      } else if (since_work.seconds() > spin_seconds) {
        break;
      } else {
        idle.pause();
      }
    }
    sleep(index);
    wake(2);
  }
}

}  // namespace xferkit::detail
