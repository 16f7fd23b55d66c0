#include "device/stream_order.hpp"

#include <xferkit/error.hpp>

namespace xferkit::detail {

void stream_order::refuse_capture(queue on) const {
  if (!queues_.is_capturing(on)) return;
  throw error(errc::unsupported,
              on == queue::legacy
                  ? "a blocking stream is being captured into a graph, and this call would destroy "
                    "the capture, as cudaMemcpy would; capture on a non-blocking stream"
                  : "the stream is being captured into a graph, and xferkit's calls cannot be "
                    "captured; call it before or after the capture");
}

// Neither default stream can be asked without harm. A query of the legacy one destroys a capture on
// any blocking stream. Once a thread has so much as named its per-thread one, the driver crashes in
// the `exit` of a child that it forks. So the legacy one is asked, until a capture has been seen.
bool stream_order::default_streams_may_be_busy(bool computes_now) const {
  static std::atomic<bool> application_captures{false};
  if (!application_captures && !queues_.is_capturing(queue::legacy))
    return !queues_.blocking_streams_are_idle();
  application_captures = true;
  refuse_capture(queue::per_thread);
  if (computes_now) refuse_capture(queue::compute);
  return true;
}

stream_order::mark stream_order::mark_end_of(queue on) {
  std::unique_lock lock(mutex_);
  if (spare_.empty()) spare_.push_back(queues_.create_event(false));
  const event taken = spare_.back();
  spare_.pop_back();
  lock.unlock();
  mark made(new event(taken), [this](const event* used) {
    const std::unique_ptr<const event> owned(used);
    const std::lock_guard guard(mutex_);
    spare_.push_back(*used);
  });
  queues_.record(taken, on);
  return made;
}

event stream_order::record_on(queue on) {
  if (!latest_) latest_ = queues_.create_event(false);
  queues_.record(*latest_, on);
  return *latest_;
}

void stream_order::wait_for(queue on) {
  queues_.await(record_on(on));
}

void stream_order::follow(queue later, queue earlier) {
  if (later != earlier) queues_.wait(later, record_on(earlier));
}

}  // namespace xferkit::detail
