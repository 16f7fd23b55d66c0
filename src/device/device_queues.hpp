#pragma once

#include <xferkit/chunk.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>

#include "device/packed_tile.hpp"
#include "device/strided_box.hpp"

namespace xferkit::detail {

/// An in-order queue: one of CUDA's two default streams, one of the context's three, or, with any
/// other value, the application's stream of that handle. The context's are blocking streams, so a
/// function that launches on the legacy one is still ordered between its upload and its download.
enum class queue : std::uintptr_t { legacy = 1, per_thread = 2, upload, compute, download };

[[nodiscard]] inline queue queue_of(stream_t stream) {
  return stream == nullptr ? queue::legacy : queue{reinterpret_cast<std::uintptr_t>(stream)};
}

/// Names an event, which lives as long as the queues that made it.
enum class event : std::uintptr_t {};

/// A counter in pinned memory, through which the host and a queue wait for each other.
using flag = std::atomic<std::uint32_t>;

/// Rows of bytes: one side of a two-dimensional copy.
struct strided {
  void* data = nullptr;
  std::size_t pitch = 0;
};

struct piece_copy {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::size_t bytes = 0;
};

/// As many as fit in a kernel's parameters.
inline constexpr std::size_t most_piece_copies = 1360;

/// A call of a job's function.
class kernel_call {
 public:
  virtual void invoke() = 0;
  /// The same call, for later, when this object may stand for another.
  [[nodiscard]] virtual std::function<void()> detached() = 0;

 protected:
  ~kernel_call() = default;
};

/// The half of a backend that runs work. Thread-safe; failures throw `error`.
/// A method that takes a queue only adds to it, so its arguments must stay valid until then.
class device_queues {
 public:
  virtual ~device_queues() = default;

  virtual void copy(queue on, void* to, const void* from, std::size_t bytes) = 0;
  virtual void copy_rows(queue on, strided to, strided from, std::size_t row_bytes,
                         std::size_t rows) = 0;
  /// Gathers and scatters with a kernel, which must be able to reach both sides.
  virtual void copy_box(queue on, const box_position& to, const box_position& from,
                        std::size_t bytes) = 0;
  /// The same for a list of at most `most_piece_copies`, which is read at once.
  virtual void copy_pieces(queue on, const piece_copy* copies, std::size_t count) = 0;
  virtual void fill(queue on, void* to, std::byte value, std::size_t bytes) = 0;
  virtual void prefetch(queue on, const void* data, std::size_t bytes, bool to_device) = 0;
  /// Widens `count` tiles from pinned memory. `to` and `from` are 16-byte aligned.
  virtual void unpack(queue on, void* to, const void* from, const packed_tile* tiles,
                      std::size_t count) = 0;
  /// Stalls a queue, and then makes the copies, which are listed in device memory. It is one step,
  /// so other streams run meanwhile even if they share a hardware queue with this one.
  virtual void copy_after(queue on, double seconds, const piece_copy* copies,
                          std::size_t count) = 0;
  /// Adds the call's work to the compute queue. CUDA invokes it now; the host device, in its turn.
  virtual void launch(kernel_call& call) = 0;

  virtual void set_flag(queue on, flag& counter, std::uint32_t value) = 0;
  /// Stalls a queue until the counter is at least `value`.
  virtual void wait_for_flag(queue on, const flag& counter, std::uint32_t value) = 0;

  [[nodiscard]] virtual event create_event(bool timed) = 0;
  virtual void record(event marker, queue on) = 0;
  virtual void wait(queue on, event marker) = 0;
  [[nodiscard]] virtual bool reached(event marker) = 0;
  /// Blocks until the event is reached, even if it then throws.
  virtual void await(event marker) = 0;
  [[nodiscard]] virtual double seconds_between(event first, event second) = 0;
  /// Blocks until the queue is empty, even if it then throws.
  virtual void synchronize(queue on) = 0;
  /// Blocks until no stream has work, without harm to a graph capture.
  virtual void wait_for_all_streams() = 0;
  /// Whether the legacy stream and all blocking ones are idle. It destroys a capture on any of
  /// them.
  [[nodiscard]] virtual bool blocking_streams_are_idle() = 0;
  /// Whether work added to the queue would join a graph capture, or destroy one.
  [[nodiscard]] virtual bool is_capturing(queue on) = 0;

  /// `cudaMemcpy`.
  virtual void copy_now(void* to, const void* from, std::size_t bytes) = 0;

  /// Throws an error that the application left pending on this thread.
  virtual void throw_pending_error() = 0;

  /// The compute queue, for a job's function.
  [[nodiscard]] virtual stream_t stream() const = 0;
};

/// Waits for a queue while an exception is already on its way, and adds no other.
inline void drain_quietly(device_queues& queues, queue on) noexcept {
  try {
    queues.synchronize(on);
  } catch (...) {
    return;
  }
}

/// The same for the context's three queues.
inline void drain_quietly(device_queues& queues) noexcept {
  for (const queue on : {queue::upload, queue::compute, queue::download}) drain_quietly(queues, on);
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
