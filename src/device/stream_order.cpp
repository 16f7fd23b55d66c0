#include "device/stream_order.hpp"

#include <xferkit/error.hpp>

#include "platform/backoff.hpp"

namespace xferkit::detail {

void stream_order::refuse_capture(queue on) const {
  if (!link_.is_capturing(on)) return;
  throw error(errc::unsupported,
              on == queue::legacy
                  ? "a blocking stream is being captured into a graph, and this call would destroy "
                    "the capture, as cudaMemcpy would; capture on a non-blocking stream"
                  : "the stream is being captured into a graph, and xferkit's calls cannot be "
                    "captured; call it before or after the capture");
}

// The per-thread stream follows the legacy one, any use of which would destroy another thread's
// capture on a blocking stream.
stream_order::mark stream_order::mark_end_of_default_streams() {
  refuse_capture(queue::per_thread);
  return mark_end_of(queue::per_thread);
}

void stream_order::wait_for_default_streams() {
  refuse_capture(queue::compute);
  link_.await(*mark_end_of_default_streams());
}

stream_order::mark stream_order::mark_end_of(queue on) {
  std::unique_lock lock(mutex_);
  if (spare_.empty()) spare_.push_back(link_.create_event(false));
  const event taken = spare_.back();
  spare_.pop_back();
  lock.unlock();
  mark made(new event(taken), [this](const event* used) {
    const std::unique_ptr<const event> owned(used);
    const std::lock_guard guard(mutex_);
    spare_.push_back(*used);
  });
  link_.record(taken, on);
  return made;
}

void stream_order::wait_for(queue on, const std::function<void()>& meanwhile) {
  constexpr double seconds_between_calls = 0.05;
  const mark end = mark_end_of(on);
  if (!meanwhile) return link_.await(*end);
  stopwatch since_call;
  for (backoff idle(eager); !link_.reached(*end); idle.pause()) {
    if (since_call.seconds() < seconds_between_calls) continue;
    meanwhile();
    since_call = {};
  }
}

void stream_order::follow(queue later, queue earlier) {
  if (later != earlier) link_.wait(later, *mark_end_of(earlier));
}

}  // namespace xferkit::detail
