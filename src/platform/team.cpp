#include "platform/team.hpp"

#include <sched.h>

#include <system_error>
#include <utility>

#include "platform/host_limits.hpp"
#include "platform/threads.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

std::uint64_t bit(std::size_t index) {
  return std::uint64_t{1} << index;
}

bool holds(const std::vector<int>& cpus, int cpu) {
  return std::find(cpus.begin(), cpus.end(), cpu) != cpus.end();
}

thread_local bool is_worker = false;

}  // namespace

std::vector<std::vector<int>> divide_cpus(const team_settings& settings, std::size_t threads,
                                          int callers_cpu) {
  std::vector<int> cpus = settings.cpus;
  std::rotate(cpus.begin(), std::find(cpus.begin(), cpus.end(), callers_cpu), cpus.end());
  const auto far = std::stable_partition(cpus.begin(), cpus.end(),
                                         [&](int cpu) { return holds(settings.near_cpus, cpu); });
  if (static_cast<std::size_t>(far - cpus.begin()) >= threads) cpus.erase(far, cpus.end());
  std::vector<std::vector<int>> places(threads);
  for (std::size_t i = 0; !cpus.empty() && i < std::max(threads, cpus.size()); ++i)
    places[i % threads].push_back(cpus[i % cpus.size()]);
  const auto callers = std::find_if(places.begin(), places.end(),
                                    [&](const auto& place) { return holds(place, callers_cpu); });
  if (callers != places.end()) std::iter_swap(places.begin(), callers);
  return places;
}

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
  if (wanted == 0 || settings_.pool) return;
  if (started_ < wanted) start_workers(wanted);
  if (::sched_getcpu() != callers_cpu_.load(std::memory_order_relaxed)) make_way_for_caller();
}

void team::start_workers(std::size_t count) {
  const std::lock_guard lock(placing_);
  if (places_.empty()) places_ = divide_cpus(settings_, size_, callers_cpu_ = ::sched_getcpu());
  try {
    for (; started_ < count; ++started_) {
      workers_[started_].thread =
          start_thread(places_[started_ + 1], [this, index = started_.load()] { serve(index); });
    }
  } catch (const std::system_error&) {
    employed_ = started_.load();  // Fewer threads do the same work.
  }
}

// The worker in whose place the caller now runs takes the caller's old one. Several callers would
// chase the workers around, so that happens only now and then.
void team::make_way_for_caller() {
  constexpr double least_seconds_apart = 1e-3;
  const std::unique_lock lock(placing_, std::try_to_lock);
  if (!lock || since_placed_.seconds() < least_seconds_apart) return;
  const int cpu = callers_cpu_ = ::sched_getcpu();
  for (std::size_t i = 1; i < places_.size() && !holds(places_.front(), cpu); ++i) {
    if (!holds(places_[i], cpu)) continue;
    std::swap(places_.front(), places_[i]);
    if (i <= started_) confine(workers_[i - 1].thread, places_[i]);
    since_placed_ = {};
  }
}

void team::unconfined(const std::function<void()>& body) const {
  if (!is_worker) return body();
  const std::vector<int> place = allowed_cpus();
  confine_this_thread(settings_.cpus);
  body();
  confine_this_thread(place);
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

void team::finish(const std::atomic<std::size_t>& pending, urgency least) {
  backoff idle({1e-3, eager.sleep_share});
  while (pending.load(std::memory_order_acquire) != 0) {
    if (!help(least)) idle.pause();
  }
}

std::uint64_t team::employed_bits() const {
  return bit(employed_.load(std::memory_order_relaxed)) - 1;
}

// Waking costs the waker a system call, so workers who wake pass it on. The first may be kept from
// its core, so the chain has two starts.
void team::call_helpers() {
  if (board_->resting.load(std::memory_order_relaxed)) return;
  if (settings_.pool) return borrow_threads();
  const std::uint64_t employed = employed_bits();
  // One that is awake though it should have slept by now is kept from its core.
  const double now = age_.seconds();
  const bool overdue = now - age_at_last_call_.exchange(now) > settings_.spin_seconds;
  if (!overdue && (asleep_ & employed) != employed) return;
  wakings_left_ = static_cast<std::ptrdiff_t>(employed_.load());
  wake(2);
}

void team::borrow_threads() {
  // Counts the thread as given back even if the pool drops the task unrun.
  const auto give_back = [board = board_](const void*) { --board->borrowed; };
  for (std::size_t asked = board_->borrowed; asked < employed_; ++asked) {
    try {
      ++board_->borrowed;
      settings_.pool(
          [board = board_, loan = std::shared_ptr<const void>(nullptr, give_back)]() mutable {
            unsigned crowded = 0;
            board->serve([] { return true; }, [] {}, crowded);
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
  is_worker = true;
  const auto wanted = [&] {
    return index < employed_.load(std::memory_order_relaxed) && !stopping_;
  };
  unsigned crowded = 0;
  while (!stopping_) {
    board_->serve(
        wanted, [this] { wake(1); }, crowded);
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
