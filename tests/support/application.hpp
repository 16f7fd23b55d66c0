#pragma once

#include <xferkit/context.hpp>

#include <array>
#include <cstddef>
#include <memory>

#include "support/data.hpp"

namespace xferkit::test {

/// The program around the library: its own streams, kernels and copies, on either kind of device.
class application {
 public:
  enum class stream_kind { legacy, per_thread, blocking, non_blocking };

  /// It must not outlive the context.
  [[nodiscard]] static std::unique_ptr<application> beside(context& device);
  /// Waits for its streams.
  virtual ~application() = default;

  [[nodiscard]] virtual stream_t stream(stream_kind kind) = 0;
  /// Queues `kernels::update` on memory that the device can reach, to run a good while later.
  virtual void update_late(stream_t on, const word* x, word* y, std::size_t count) = 0;
  /// Stalls a stream until `open_gates`, as a kernel does that waits for this thread.
  virtual void close_gate(stream_t on) = 0;
  virtual void open_gates() = 0;
  /// `cudaMemcpy`.
  virtual void copy(word* to, const word* from, std::size_t count) = 0;
  virtual void follow(stream_t later, stream_t earlier) = 0;
  virtual void wait_for(stream_t on) = 0;
  virtual void wait_for_all() = 0;
};

inline constexpr std::array all_stream_kinds{
    application::stream_kind::legacy, application::stream_kind::per_thread,
    application::stream_kind::blocking, application::stream_kind::non_blocking};

/// Makes a host device run all work in the order that it was queued, as one hardware queue does.
void share_one_hardware_queue(context& host);

}  // namespace xferkit::test
