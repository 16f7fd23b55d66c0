#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "platform/task_board.hpp"

namespace xferkit::detail {

/// Whose threads a team uses, and where.
struct team_settings {
  std::vector<int> cpus;       ///< Where the library's own threads may run; empty for anywhere.
  std::vector<int> near_cpus;  ///< Those of them that are used first.
  /// Runs a task on a thread of the application's. If set, the team starts no worker.
  std::function<void(std::function<void()>)> pool;
  /// How long an idle helper spins: enough to bridge the gaps inside a run and between a loop's
  /// runs.
  double spin_seconds = 500e-6;
};

/// Divides the CPUs into a place for each of `threads`, the first of which holds `callers_cpu` if
/// any does. With fewer threads than CPUs each has several to choose from, so processes that share
/// CPUs spread over them.
[[nodiscard]] std::vector<std::vector<int>> divide_cpus(const team_settings& settings,
                                                        std::size_t threads, int callers_cpu);

/// Helpers for a thread that has bytes to copy: the library's own workers, or threads of the
/// application's pool. Workers start when first needed, spin briefly when idle, and then sleep.
/// Whoever posts tasks also helps, so a helper that comes late only loses time. Thread-safe.
///
/// Each worker keeps to a place of its own. Free ones would all wake on their waker's core whenever
/// the others look busy, as they do while an OpenMP team spins after a region.
class team {
 public:
  static constexpr std::size_t most_threads = 64;

  /// `threads` includes the caller.
  team(std::size_t threads, team_settings settings);
  team(const team&) = delete;
  team& operator=(const team&) = delete;
  ~team();

  /// Tells the helpers, for as long as it lives, that more tasks are about to come.
  class call {
   public:
    explicit call(team& helpers) : count_(helpers.board_->calls) { ++count_; }
    call(const call&) = delete;
    call& operator=(const call&) = delete;
    ~call() { --count_; }

   private:
    std::atomic<std::size_t>& count_;
  };

  /// Lets this many threads be busy, the caller's included.
  void employ(std::size_t threads);

  [[nodiscard]] std::size_t employed() const {
    return employed_.load(std::memory_order_relaxed) + 1;
  }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::vector<int>& cpus() const { return settings_.cpus; }

  /// Whether workers are still spinning after their last task.
  [[nodiscard]] bool is_awake() const { return started_ != 0 && (asleep_ & 1U) == 0; }
  /// Lets the helpers sleep, and leaves tasks to whoever posts them; or ends that.
  void rest(bool resting);
  /// Tells the helpers that there are tasks, as `post` does.
  void call_helpers();
  /// Grows whenever a helper is kept from its CPU.
  [[nodiscard]] std::size_t interruptions() const { return board_->interruptions; }

  /// Divides `whole` into tasks of `grain`, and counts each in `*whole.pending`.
  void post(urgency level, const task& whole, std::size_t grain);
  /// Runs one task on the calling thread, if there is one of at least this urgency.
  bool help(urgency least) { return board_->help(least); }
  /// Helps with tasks of at least this urgency until `pending` is 0.
  void finish(const std::atomic<std::size_t>& pending, urgency least = urgency::fill);

  /// Calls the application's code from a task. Threads that it starts inherit a worker's place, so
  /// meanwhile that is all of the team's CPUs.
  void unconfined(const std::function<void()>& body) const;

  /// Calls `body(first, count)` for shares of `grain`, on all threads if there are many shares.
  template <class Body>
  void parallel_for(std::size_t count, std::size_t grain, const Body& body) {
    if (count <= 4 * grain) {
      for (std::size_t at = 0; at < count; at += grain) body(at, std::min(grain, count - at));
      return;
    }
    employ(count / grain / 2);
    std::atomic<std::size_t> pending{0};
    const auto run = [](const void* work, std::size_t first, std::size_t share) {
      (*static_cast<const Body*>(work))(first, share);
    };
    post(urgency::fill, {run, &body, 0, count, &pending}, grain);
    finish(pending);
  }

 private:
  struct worker {
    std::mutex mutex;
    std::condition_variable woken;
    std::optional<stopwatch> since_called;
    std::thread thread;
  };

  void start_workers(std::size_t count);
  void make_way_for_caller();
  void serve(std::size_t index);
  [[nodiscard]] std::uint64_t employed_bits() const;
  void borrow_threads();
  void wake(std::size_t count);

  std::size_t size_;
  team_settings settings_;
  std::shared_ptr<task_board> board_;  ///< Shared, as a pool may start a task after the team's end.

  std::mutex placing_;                    ///< For starting workers, and for their places.
  std::vector<std::vector<int>> places_;  ///< The caller's, and then each worker's.
  std::atomic<int> callers_cpu_{-1};
  stopwatch since_placed_;
  const stopwatch age_;
  std::atomic<double> age_at_last_call_{0};
  std::array<worker, most_threads - 1> workers_;
  std::atomic<std::size_t> started_{0};
  alignas(64) std::atomic<std::size_t> employed_{0};  ///< Workers, or threads of the pool.
  std::atomic<bool> stopping_{false};
  alignas(64) std::atomic<std::uint64_t> asleep_{0};  ///< A bit for each worker.
  /// Bounds a call's chain of wakings, in which idle workers could otherwise wake each other for
  /// ever.
  std::atomic<std::ptrdiff_t> wakings_left_{0};
};

/// Paces the thread that drives transfers. While the device is the slower side, that thread has
/// time to do the copying itself, so its helpers rest until it has been busy for a while.
class driver_backoff {
 public:
  driver_backoff(team& helpers, patience chosen)
      : helpers_(helpers), call_(helpers), patience_(chosen), idle_(chosen) {}
  driver_backoff(const driver_backoff&) = delete;
  driver_backoff& operator=(const driver_backoff&) = delete;
  ~driver_backoff() {
    if (busy_since_) helpers_.rest(false);
  }

  /// Ends a round of the driver's loop: helps or waits, unless the round has moved something on.
  void end_round(bool moved);

 private:
  team& helpers_;
  team::call call_;
  patience patience_;
  backoff idle_;
  double longest_wait_seconds_ = 0;
  std::optional<stopwatch> busy_since_;  ///< Set while the helpers rest.
};

}  // namespace xferkit::detail
