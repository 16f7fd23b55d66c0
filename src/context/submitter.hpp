#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "util/process.hpp"

namespace xferkit::detail {

/// What stands behind a `submission`.
class submitted_run {
 public:
  std::future<void> done;
  process_mark process;
};

/// A thread, started when first needed, that runs tasks in order.
class submitter {
 public:
  submitter() = default;
  submitter(const submitter&) = delete;
  submitter& operator=(const submitter&) = delete;
  /// Finishes the tasks first.
  ~submitter();

  [[nodiscard]] std::future<void> add(std::packaged_task<void()> work);
  /// Waits for the tasks added so far. Returns at once on the submitter's own thread.
  void wait_for_all();

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::packaged_task<void()>> tasks_;
  std::atomic<std::size_t> added_{0};
  std::atomic<std::size_t> finished_{0};
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace xferkit::detail
