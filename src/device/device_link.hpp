#pragma once

#include <xferkit/chunk.hpp>

#include <cstddef>
#include <cstdint>

#include "device/device_steps.hpp"

namespace xferkit::detail {

/// An in-order queue: one of CUDA's two default streams, one of the context's three, or, with any
/// other value, the application's stream of that handle. The context's are blocking streams, so a
/// function that launches on the legacy one is still ordered between its upload and its download.
enum class queue : std::uintptr_t { legacy = 1, per_thread = 2, upload, compute, download };

[[nodiscard]] inline queue queue_of(stream_t stream) {
  return stream == nullptr ? queue::legacy : queue{reinterpret_cast<std::uintptr_t>(stream)};
}

/// Names an event, which lives as long as the link that made it.
enum class event : std::uintptr_t {};

/// The calls of a device that copies need. Thread-safe; failures throw `error`.
/// A method that takes a queue only adds to it, so the memory that it names must stay until then.
class device_link {
 public:
  virtual ~device_link() = default;

  virtual void add(queue on, const device_step& step) = 0;
  /// Adds the steps so that no other thread's work comes between them, or throws and adds none.
  /// CUDA must not be handed pageable memory this way.
  virtual void add_as_one(queue on, const device_steps& steps) = 0;
  /// `cudaMemcpy`.
  virtual void copy_now(void* to, const void* from, std::size_t bytes) = 0;

  [[nodiscard]] virtual event create_event(bool timed) = 0;
  virtual void record(event marker, queue on) = 0;
  virtual void wait(queue on, event marker) = 0;
  [[nodiscard]] virtual bool reached(event marker) = 0;
  /// Blocks until the event is reached, even if it then throws.
  virtual void await(event marker) = 0;
  /// Blocks until the queue is empty, even if it then throws.
  virtual void synchronize(queue on) = 0;
  /// Whether work added to the queue would join a graph capture, or destroy one.
  [[nodiscard]] virtual bool is_capturing(queue on) = 0;

  void add_each(queue on, const device_steps& steps) {
    for (const device_step& each : steps) add(on, each);
  }
  void copy(queue on, void* to, const void* from, std::size_t bytes) {
    add(on, dense_copy(to, from, bytes));
  }
  void prefetch(queue on, const void* data, std::size_t bytes, bool to_device) {
    add(on, migration{data, bytes, to_device});
  }
};

/// Waits for a queue while an exception is already on its way, and adds no other.
inline void drain_quietly(device_link& link, queue on) noexcept {
  try {
    link.synchronize(on);
  } catch (...) {
    return;
  }
}

/// The same for the queues of a context's runs.
inline void drain_quietly(device_link& link) noexcept {
  for (const queue on : {queue::upload, queue::compute, queue::download}) drain_quietly(link, on);
}

}  // namespace xferkit::detail
