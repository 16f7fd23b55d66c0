#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "platform/task_queue.hpp"

namespace xferkit::detail {

/// Most urgent first: draining frees the room that filling needs.
enum class urgency { drain, fill, compute };

/// Threads that start when first needed, spin briefly when idle, and then sleep.
/// One thread at a time, the caller, gives them work and joins in.
class team {
 public:
  static constexpr std::size_t most_threads = 64;

  /// `threads` includes the caller. As many workers as there are `near_cpus` stay on those.
  team(std::size_t threads, std::vector<int> near_cpus);
  team(const team&) = delete;
  team& operator=(const team&) = delete;
  ~team();

  /// Lets this many threads be busy, the caller's included, as far as the pool has them.
  void employ(std::size_t threads);
  [[nodiscard]] std::size_t employed() const {
    return employed_.load(std::memory_order_relaxed) + 1;
  }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Whether workers are still spinning after their last task.
  [[nodiscard]] bool is_awake() const;

  /// Divides `whole` into tasks of `grain`, and counts each in `*whole.pending`.
  void post(urgency level, const task& whole, std::size_t grain);
  /// Runs one task on the calling thread, if there is one of at least this urgency.
  bool help(urgency least);
  /// Helps until `pending` is 0.
  void finish(const std::atomic<std::size_t>& pending);

  /// Calls `body(first, count)` for shares of `grain`, on all threads if there are many shares.
  template <class Body>
  void parallel_for(std::size_t count, std::size_t grain, const Body& body) {
    if (count <= 4 * grain) {
      for (std::size_t at = 0; at < count; at += grain) body(at, std::min(grain, count - at));
      return;
    }
    employ(std::min(size_, count / grain / 2));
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
    std::thread thread;
  };

  void serve(std::size_t index);
  void sleep(std::size_t index);
  [[nodiscard]] std::uint64_t employed_bits() const;
  void start_waking();
  void wake(std::size_t count);

  std::size_t size_;
  std::vector<int> near_cpus_;
  std::array<worker, most_threads - 1> workers_;
  std::size_t started_ = 0;
  std::array<task_queue, 3> queues_;
  alignas(64) std::atomic<std::size_t> employed_{0};  ///< Workers, so without the caller.
  std::atomic<bool> stopping_{false};
  alignas(64) std::atomic<std::uint64_t> asleep_{0};  ///< A bit for each worker.
};

/// Waits a moment in a polling loop, and gives up the CPU if the wait goes on.
class backoff {
 public:
  void pause();
  void reset() { pauses_ = 0; }

 private:
  unsigned pauses_ = 0;
};

}  // namespace xferkit::detail
