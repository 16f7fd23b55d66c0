#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "device/device_queues.hpp"

namespace xferkit::detail {

/// Orders the library's work after the application's, on any device.
class stream_order {
 public:
  /// An event that goes back for reuse with its last owner. It must not outlive this object.
  using mark = std::shared_ptr<const event>;

  explicit stream_order(device_queues& queues) : queues_(queues) {}

  /// Throws `errc::unsupported` if work on this queue would join or destroy a capture.
  void refuse_capture(queue on) const;

  /// Whether the calling thread's default streams may have work. If so, an event on its per-thread
  /// stream follows that of both. Throws if that stream is being captured, or the compute queue is
  /// and the caller `computes_now`.
  [[nodiscard]] bool default_streams_may_be_busy(bool computes_now = true) const;

  /// Marks the end of the work now on a queue. Thread-safe, unlike the methods below.
  [[nodiscard]] mark mark_end_of(queue on);

  /// Blocks until the work now on a queue has ended, and all that it follows.
  void wait_for(queue on);
  void wait_for_default_streams() {
    if (default_streams_may_be_busy()) wait_for(queue::per_thread);
  }
  /// Waits as `cudaMemcpy` does: for every stream that was not made non-blocking.
  void wait_for_blocking_streams() { wait_for(queue::legacy); }
  /// Makes `later` wait for the work now on `earlier`, which costs the host less.
  void follow(queue later, queue earlier);

 private:
  [[nodiscard]] event record_on(queue on);

  device_queues& queues_;
  std::optional<event> latest_;
  std::mutex mutex_;
  std::vector<event> spare_;
};

}  // namespace xferkit::detail
