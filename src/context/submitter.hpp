#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "device/backend.hpp"
#include "util/process.hpp"

namespace xferkit::detail {

class submitted_runs;

/// What stands behind a `submission`.
class submitted_run {
 public:
  std::shared_ptr<submitted_runs> list;
  std::size_t number = 0;  ///< How many runs must have ended for this one to have.
  /// Dropped before the run counts as ended, and with it what the job's function holds.
  std::function<void()> work;
  std::exception_ptr failure;
};

/// Runs that a thread takes in order. The thread shares this list, because a run may hold the last
/// reference to its own context.
class submitted_runs {
 public:
  explicit submitted_runs(const backend& device) : device_(&device) {}

  /// Whether the calling thread can wait for runs. Inside a function of the context it would wait
  /// for itself, and a forked child lacks the thread.
  [[nodiscard]] bool can_wait() const;
  /// Waits until this many runs have ended. On the list's own thread, where what a run held is
  /// being destroyed, it does the runs that are still to start.
  void wait_for(std::size_t count);
  [[nodiscard]] bool has_ended(std::size_t count) const { return ended_ >= count; }
  void wait_for_all() { wait_for(added_); }

 private:
  friend class submitter;

  void serve();
  void run_next(std::unique_lock<std::mutex>& lock);

  const backend* device_;  ///< Only compared, since it may be gone.
  process_mark process_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::shared_ptr<submitted_run>> waiting_;
  std::atomic<std::size_t> added_{0};
  std::atomic<std::size_t> ended_{0};
  std::thread::id thread_;
  bool stopping_ = false;
};

/// Owns the thread of a context's submitted runs, and starts it when first needed.
class submitter {
 public:
  submitter(const backend& device, std::vector<int> cpus)
      : runs_(std::make_shared<submitted_runs>(device)), cpus_(std::move(cpus)) {}
  submitter(const submitter&) = delete;
  submitter& operator=(const submitter&) = delete;
  ~submitter();

  [[nodiscard]] std::shared_ptr<submitted_run> add(std::function<void()> work);
  [[nodiscard]] submitted_runs& runs() { return *runs_; }

 private:
  std::shared_ptr<submitted_runs> runs_;
  std::vector<int> cpus_;
  std::thread thread_;
};

}  // namespace xferkit::detail
