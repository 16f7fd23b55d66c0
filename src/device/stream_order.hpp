#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "device/device_link.hpp"

namespace xferkit::detail {

/// Orders the library's work after the application's, on any device. Thread-safe.
class stream_order {
 public:
  /// An event that goes back for reuse with its last owner. It must not outlive this object.
  using mark = std::shared_ptr<const event>;

  explicit stream_order(device_link& link) : link_(link) {}

  /// Throws `errc::unsupported` if work on this queue would join or destroy a capture.
  void refuse_capture(queue on) const;

  /// Marks the end of the work now on a queue.
  [[nodiscard]] mark mark_end_of(queue on);
  /// The same for both of the calling thread's default streams. Throws if the per-thread one is
  /// being captured.
  [[nodiscard]] mark mark_end_of_default_streams();

  /// Blocks until the work now on a queue has ended, and all that it follows. `meanwhile` is called
  /// now and then, and may throw.
  void wait_for(queue on, const std::function<void()>& meanwhile = nullptr);
  /// Throws if the per-thread stream or the compute queue is being captured.
  void wait_for_default_streams();
  /// Makes `later` wait for the work now on `earlier`, which costs the host less.
  void follow(queue later, queue earlier);

 private:
  device_link& link_;
  std::mutex mutex_;
  std::vector<event> spare_;
};

}  // namespace xferkit::detail
