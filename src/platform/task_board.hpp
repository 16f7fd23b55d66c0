#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <thread>

#include "platform/backoff.hpp"
#include "platform/task_queue.hpp"

namespace xferkit::detail {

/// Most urgent first: draining frees the room that filling needs.
enum class urgency { drain, fill, compute };

/// A team's open tasks, and how any helper works through them, whoever's thread it is.
class task_board {
 public:
  explicit task_board(double spin_seconds) : spin_seconds_(spin_seconds) {}

  /// False if there is no room.
  [[nodiscard]] bool add(urgency level, const task& added) {
    return queues_[static_cast<std::size_t>(level)].push(added);
  }

  /// Runs one task on the calling thread, if there is one of at least this urgency.
  bool help(urgency least) {
    task next;
    for (std::size_t level = 0; level <= static_cast<std::size_t>(least); ++level) {
      if (!queues_[level].pop(next)) continue;
      next.run(next.work, next.first, next.count);
      next.pending->fetch_sub(1, std::memory_order_release);
      return true;
    }
    return false;
  }

  /// Runs tasks while `wanted()`, until none has come for a while. Calls `worked()` after each.
  ///
  /// A thread that yields to a spinning one loses a whole time slice, and cannot be woken from
  /// that. So a helper keeps its core through the gaps of a call, and if its core is `crowded` it
  /// sleeps straight afterwards. That counts down with each use.
  template <class Wanted, class Worked>
  void serve(const Wanted& wanted, const Worked& worked, unsigned& crowded) {
    constexpr double gap_seconds = 250e-6;
    constexpr unsigned uses_until_next_yield = 256;
    if (crowded != 0) --crowded;
    const stopwatch clock;
    double last_look = 0;
    double last_work = 0;
    for (unsigned looks = 1; wanted(); ++looks) {
      const bool found = help(urgency::compute);
      const double now = clock.seconds();
      if (now - last_look > interrupted_seconds) ++interruptions;
      last_look = now;
      const bool lets_go = looks % 128 == 0 && (calls == 0 || now - last_work >= gap_seconds);
      if (found) {
        last_work = now;
        worked();
      } else if (resting.load(std::memory_order_relaxed) || now - last_work > spin_seconds_ ||
                 (lets_go && crowded != 0)) {
        return;
      } else if (!lets_go) {
        relax();
      } else {
        std::this_thread::yield();
        last_look = clock.seconds();
        if (last_look - now > gap_seconds) crowded = uses_until_next_yield;
      }
    }
  }

  /// Far longer than copying one share takes, and shorter than a time slice.
  static constexpr double interrupted_seconds = 600e-6;

  alignas(64) std::atomic<bool> resting{false};           ///< Helpers neither spin nor are woken.
  alignas(64) std::atomic<std::size_t> interruptions{0};  ///< How often a helper lost its CPU.
  std::atomic<std::size_t> calls{0};     ///< In progress, and so about to post more.
  std::atomic<std::size_t> borrowed{0};  ///< Threads asked of the application's pool.

 private:
  double spin_seconds_;
  std::array<task_queue, 3> queues_;
};

}  // namespace xferkit::detail
