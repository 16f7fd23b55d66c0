#pragma once

#include <xferkit/device_info.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

namespace xferkit {

/// Settings for a device made of CPU memory and a thread, which runs jobs' `.cpu` functions under
/// the same policies as a GPU. Its memory starts out poisoned, and its queues run late and in
/// random order wherever that is allowed, so wrong declarations give wrong results.
/// Its timings say nothing about a GPU.
struct host_device {
  enum class fault { none, error, sticky };

  std::uint64_t seed = 1;
  std::size_t capacity = std::size_t{8} << 30;  ///< Bytes of device memory.
  xferkit::capabilities capabilities = {};

  /// Called before each device call that can fail, with its name, to count it or to make it fail.
  /// Calls may come from several threads, but never at once. docs/testing.md lists the names.
  std::function<fault(std::string_view call)> on_call = nullptr;
};

}  // namespace xferkit
