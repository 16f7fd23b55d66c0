#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include "device/device_queues.hpp"

namespace xferkit::detail {

/// Runs queues on a thread as unhelpfully as a GPU may: nothing starts until the host asks after
/// it, and the next queue to move is drawn at random from those that CUDA's rules allow.
///
/// Work that throws cancels the later work on the context's own queues, until those are empty.
/// The exception comes out of the next question from the thread that added the work.
class late_scheduler {
 public:
  /// A call, which may be null, once `counter`, if there is one, has reached `value`.
  struct work {
    std::function<void()> call;
    const flag* counter = nullptr;
    std::uint32_t value = 0;
  };

  explicit late_scheduler(std::uint64_t seed);
  late_scheduler(const late_scheduler&) = delete;
  late_scheduler& operator=(const late_scheduler&) = delete;
  ~late_scheduler();

  /// Makes an application's stream a blocking one. They are non-blocking otherwise.
  void make_blocking(queue stream);
  /// From now on all work runs in the order in which it was added, as in one hardware queue.
  void share_one_hardware_queue();

  void add(queue on, std::function<void()> call);
  /// Nothing comes between them.
  void add(queue on, std::vector<work> listed);
  void wait_for_flag(queue on, const flag& counter, std::uint32_t value);
  [[nodiscard]] event create_event();
  void record(event marker, queue on);
  void wait(queue on, event marker);
  [[nodiscard]] bool reached(event marker);
  void await(event marker);
  [[nodiscard]] double seconds_between(event first, event second);
  void synchronize(queue on);
  void synchronize_all();

 private:
  struct progress {
    bool ended = false;
    std::chrono::steady_clock::time_point time;
  };
  using mark = std::shared_ptr<progress>;

  struct step {
    std::function<void()> call;
    std::vector<mark> follows;
    const flag* counter = nullptr;
    std::uint32_t value = 0;
    mark end = std::make_shared<progress>();
    std::uint64_t number = 0;
    std::thread::id owner = std::this_thread::get_id();
  };
  struct stream {
    std::deque<step> steps;
    unsigned weight = 1;
    bool blocking = false;
  };
  /// Each thread has a per-thread stream of its own.
  using stream_key = std::pair<queue, std::thread::id>;

  [[nodiscard]] stream& stream_of(queue on);
  const mark& push(queue on, step added);
  void run_until(const mark& awaited, std::unique_lock<std::mutex>& lock);
  [[nodiscard]] bool wanted() const;
  [[nodiscard]] bool is_own(const stream& some);
  [[nodiscard]] stream* draw_stream();
  void run_front(stream& drawn, std::unique_lock<std::mutex>& lock);
  void serve();
  void rethrow_failure();

  std::mutex mutex_;
  std::condition_variable asked_;
  std::condition_variable moved_;
  std::mt19937_64 random_;
  std::map<stream_key, stream> streams_;
  std::vector<mark> events_;
  mark last_added_;
  std::uint64_t steps_added_ = 0;
  bool one_hardware_queue_ = false;

  unsigned allowed_steps_ = 0;
  std::vector<mark> awaited_;
  std::exception_ptr failure_;
  std::thread::id failure_owner_;
  std::uint64_t failed_step_ = 0;  ///< 0 unless later work is being cancelled.
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace xferkit::detail
