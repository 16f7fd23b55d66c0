#pragma once

#include <xferkit/context.hpp>
#include <xferkit/export.hpp>

#include <atomic>
#include <mutex>
#include <thread>

#include "context/decision_maker.hpp"
#include "context/submitter.hpp"
#include "plan/planner.hpp"

namespace xferkit::detail {

/// What a `context` is. Its `kept` objects and submitted runs share it.
class context_state {
 public:
  context_state(backend opened, const context_options& options)
      : machine(std::move(opened), options),
        records(machine, options),
        plans(machine, records),
        decisions(machine, records),
        submissions(machine.device, machine.workers.cpus()) {}

  /// Whether the calling thread is in one of the context's calls or functions.
  [[nodiscard]] bool is_calling_this_thread() const;
  /// Waits for submitted and queued work, unless this thread cannot.
  void wait_if_possible() noexcept;

  engine machine;
  job_records records;
  planner plans;
  decision_maker decisions;
  process_mark process;

 private:
  friend class context_lock;

  std::mutex mutex_;
  std::atomic<std::thread::id> holder_{};

 public:
  submitter submissions;  // Last, so that its thread ends before anything that it uses.
};

/// One thread's use of a context: after submitted runs, and with the device current. It is enough
/// for copies, and for waiting.
class XFERKIT_EXPORT context_use {
 public:
  enum class order { after_submissions, at_once };

  /// Throws if the context was moved from, belongs to a parent process, is calling this thread, or
  /// has lost its device.
  explicit context_use(context_state* state, order when = order::after_submissions);

  context_state* operator->() const { return &state_; }

 private:
  context_state& state_;
  device_scope scope_;
};

/// The same for one thread at a time, as jobs need it.
class XFERKIT_EXPORT context_lock {
 public:
  using order = context_use::order;

  explicit context_lock(context_state* state, order when = order::after_submissions);
  /// First waits for `earlier`, so that other threads can use the context meanwhile.
  context_lock(context_state* state, const any_job& work, std::optional<queue> earlier);
  context_lock(const context_lock&) = delete;
  context_lock& operator=(const context_lock&) = delete;
  ~context_lock();

  /// Throws a pending CUDA error, and checks the job.
  [[nodiscard]] job_run& bind(const any_job& work);
  /// The same for a run that is to be queued on a stream, which keeps a copy of the job.
  [[nodiscard]] job_run& bind_copy(const any_job& work, queue stream);

  context_state* operator->() const { return &state_; }

 private:
  template <class Bind>
  job_run& bind_checked(const job_data& job, const Bind& bind_run);

  uncancellable whole_;
  /// What their functions hold may call the context as it is destroyed, so these go last.
  std::vector<std::shared_ptr<const job_data>> ended_jobs_;
  context_state& state_;
  std::lock_guard<std::mutex> lock_;
  device_scope scope_;
  std::shared_ptr<job_run> run_;
};

/// Like `usable`, and also throws if the context is calling this thread.
[[nodiscard]] context_state& callable(context_state* state);

/// Throws if the context was moved from, or belongs to a parent process.
[[nodiscard]] XFERKIT_EXPORT context_state& usable(context_state* state);

struct access {
  [[nodiscard]] static const job_data& data_of(const any_job& work) { return work.data_; }
  [[nodiscard]] static context_state& state_of(const context& owner) {
    return usable(owner.state_.get());
  }
  [[nodiscard]] static auto shared_state_of(const context& owner) { return owner.state_; }
};

}  // namespace xferkit::detail
