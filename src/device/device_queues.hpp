#pragma once

#include <xferkit/chunk.hpp>

#include <cstddef>
#include <exception>
#include <functional>

#include "device/packed_tile.hpp"

namespace xferkit::detail {

/// A device's three in-order queues. They overlap wherever events allow.
enum class queue { upload, compute, download };

/// Names an event, which lives as long as the queues that made it.
enum class event : std::size_t {};

/// Rows of bytes: one side of a two-dimensional copy.
struct strided {
  void* data = nullptr;
  std::size_t pitch = 0;
};

/// A call of a job's function.
class kernel_call {
 public:
  virtual void invoke() = 0;

 protected:
  ~kernel_call() = default;
};

/// The half of a backend that runs work. One thread at a time; failures throw `error`.
/// A method that takes a queue only adds to it, so its arguments must stay valid until then.
class device_queues {
 public:
  virtual ~device_queues() = default;

  virtual void copy(queue on, void* to, const void* from, std::size_t bytes) = 0;
  virtual void copy_rows(queue on, strided to, strided from, std::size_t row_bytes,
                         std::size_t rows) = 0;
  virtual void fill(queue on, void* to, std::byte value, std::size_t bytes) = 0;
  virtual void prefetch(queue on, const void* data, std::size_t bytes, bool to_device) = 0;
  /// Widens `count` tiles from pinned memory. `to` and `from` are 16-byte aligned.
  virtual void unpack(queue on, void* to, const void* from, const packed_tile* tiles,
                      std::size_t count) = 0;
  /// Stalls a queue for a while.
  virtual void hold(queue on, double seconds) = 0;
  /// Adds the call's work to the compute queue. CUDA invokes it now; the host device, in its turn.
  virtual void launch(kernel_call& call) = 0;

  [[nodiscard]] virtual event create_event(bool timed) = 0;
  virtual void record(event marker, queue on) = 0;
  virtual void wait(queue on, event marker) = 0;
  [[nodiscard]] virtual bool reached(event marker) = 0;
  /// Blocks until the event is reached.
  virtual void await(event marker) = 0;
  [[nodiscard]] virtual double seconds_between(event first, event second) = 0;
  /// Blocks until the queue is empty, even if it then throws.
  virtual void synchronize(queue on) = 0;

  /// `cudaMemcpy`.
  virtual void copy_now(void* to, const void* from, std::size_t bytes) = 0;

  /// Throws an error that the application left pending on this thread.
  virtual void throw_pending_error() = 0;
  /// Blocks until the default streams are idle.
  virtual void wait_for_default_streams() = 0;
  /// Makes the compute queue wait for them instead, which costs the host less.
  virtual void follow_default_streams() = 0;
  /// Returns a function that blocks, on any thread, until the work now queued on the calling
  /// thread's default streams and on `other` has ended. Thread-safe.
  [[nodiscard]] virtual std::function<void()> mark_earlier_work(stream_t other) = 0;

  /// The compute queue, for a job's function.
  [[nodiscard]] virtual stream_t stream() const = 0;
};

/// Waits for all three queues while an exception is already on its way, and adds no other.
inline void drain_quietly(device_queues& queues) noexcept {
  for (const queue on : {queue::upload, queue::compute, queue::download}) {
    try {
      queues.synchronize(on);
    } catch (...) {
      continue;
    }
  }
}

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
