#pragma once

#include <exception>
#include <functional>

#include "device/device_link.hpp"

namespace xferkit::detail {

/// A call of a job's function.
class kernel_call {
 public:
  virtual void invoke() = 0;
  /// The same call, for later, when this object may stand for another.
  [[nodiscard]] virtual std::function<void()> detached() = 0;

 protected:
  ~kernel_call() = default;
};

/// What jobs and tuning need of a device beside its link, under the same rules.
class device_queues : public virtual device_link {
 public:
  virtual void fill(queue on, void* to, std::byte value, std::size_t bytes) = 0;
  /// Stalls a queue, and then makes the copies, which are listed in device memory. It is one step,
  /// so other streams run meanwhile even if they share a hardware queue with this one.
  virtual void copy_after(queue on, double seconds, const piece_copy* copies,
                          std::size_t count) = 0;
  /// Adds the call's work to the compute queue. CUDA invokes it now; the host device, in its turn.
  virtual void launch(kernel_call& call) = 0;

  [[nodiscard]] virtual double seconds_between(event first, event second) = 0;
  /// Blocks until no stream has work, without harm to a graph capture.
  virtual void wait_for_all_streams() = 0;
  /// Throws an error that the application left pending on this thread.
  virtual void throw_pending_error() = 0;

  /// The compute queue, for a job's function. On a GPU it lives until the process ends.
  [[nodiscard]] virtual stream_t stream() const = 0;
};

/// Drains the queues if its scope is left by an exception.
class drain_on_failure {
 public:
  explicit drain_on_failure(device_queues& queues) : queues_(queues) {}
  drain_on_failure(const drain_on_failure&) = delete;
  drain_on_failure& operator=(const drain_on_failure&) = delete;
  ~drain_on_failure() {
    if (std::uncaught_exceptions() > exceptions_) drain_quietly(queues_);
  }

 private:
  device_queues& queues_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace xferkit::detail
