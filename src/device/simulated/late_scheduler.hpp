#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <random>
#include <thread>

#include "device/device_queues.hpp"

namespace xferkit::detail {

/// Runs three queues on a thread as unhelpfully as a GPU may: nothing starts until the host asks
/// after it, and the next queue to move is drawn at random from those that events allow.
/// Work that throws cancels the work behind it; the exception comes out of the next question.
class late_scheduler {
 public:
  explicit late_scheduler(std::uint64_t seed);
  late_scheduler(const late_scheduler&) = delete;
  late_scheduler& operator=(const late_scheduler&) = delete;
  ~late_scheduler();

  void add(queue on, std::function<void()> work);
  [[nodiscard]] event create_event();
  void record(event marker, queue on);
  void wait(queue on, event marker);
  [[nodiscard]] bool reached(event marker);
  [[nodiscard]] double seconds_between(event first, event second);
  void synchronize(queue on);

 private:
  struct event_state {
    std::uint64_t recorded = 0;
    std::uint64_t reached = 0;
    std::chrono::steady_clock::time_point time;
  };
  struct step {
    std::function<void()> work;
    event_state* waits_for = nullptr;
    event_state* marks = nullptr;
    std::uint64_t ticket = 0;
  };

  [[nodiscard]] std::deque<step>& steps_of(queue on);
  [[nodiscard]] event_state& state_of(event marker);
  [[nodiscard]] bool wanted();
  [[nodiscard]] std::deque<step>* draw_queue();
  void run_front(std::deque<step>& steps, std::unique_lock<std::mutex>& lock);
  void serve();
  void rethrow_failure();

  std::mutex mutex_;
  std::condition_variable asked_;
  std::condition_variable moved_;
  std::mt19937_64 random_;
  std::array<std::deque<step>, 3> queues_;
  std::array<unsigned, 3> weights_{};
  std::deque<event_state> events_;
  unsigned allowed_steps_ = 0;
  std::optional<queue> draining_;
  std::exception_ptr failure_;
  bool cancelling_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace xferkit::detail
