#pragma once

#include <xferkit/context.hpp>
#include <xferkit/export.hpp>

#include <atomic>
#include <mutex>
#include <thread>

#include "context/planner.hpp"
#include "context/submitter.hpp"
#include "run/engine.hpp"

namespace xferkit::detail {

/// What a `context` is. Its `kept` objects share it.
class context_state {
 public:
  context_state(backend opened, const context_options& options)
      : machine(std::move(opened), options), plans(machine, options) {}

  engine machine;
  planner plans;
  process_mark process;

 private:
  friend class context_lock;

  std::mutex mutex_;
  std::atomic<std::thread::id> holder_{};
  bound_job bound_;

 public:
  submitter submissions;  // Last, so that its thread ends before anything that it uses.
};

/// One thread's use of a context: after submitted runs, alone, and with the device current.
class XFERKIT_EXPORT context_lock {
 public:
  /// Throws if the context was moved from, belongs to a parent process, or is calling this thread.
  explicit context_lock(context_state* state);
  context_lock(const context_lock&) = delete;
  context_lock& operator=(const context_lock&) = delete;
  ~context_lock();

  /// Throws a pending CUDA error, waits for the given stream, and checks the job.
  [[nodiscard]] const bound_job& bind(const any_job& work, after earlier = {});

  context_state* operator->() const { return &state_; }

 private:
  static context_state& when_free(context_state* state);

  context_state& state_;
  std::lock_guard<std::mutex> lock_;
  device_scope scope_;
};

/// Throws if the context was moved from, or belongs to a parent process.
[[nodiscard]] XFERKIT_EXPORT context_state& usable(context_state* state);

struct access {
  [[nodiscard]] static const job_data& data_of(const any_job& work) { return work.data_; }
  [[nodiscard]] static context_state& state_of(const context& owner) {
    return usable(owner.state_.get());
  }
};

}  // namespace xferkit::detail
