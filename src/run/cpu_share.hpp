#pragma once

#include <atomic>
#include <exception>
#include <mutex>

#include "device/backend.hpp"
#include "platform/team.hpp"
#include "run/host_caller.hpp"

namespace xferkit::detail {

/// Threads that take chunks for the `.cpu` function, from the same count as the device.
class cpu_share {
 public:
  cpu_share(const backend& device, team& workers) : device_(device), workers_(workers) {}

  void start(run_state& run, std::size_t threads);
  /// Joins in until no chunk is left. Returns the first exception from the function, if any.
  [[nodiscard]] std::exception_ptr finish() noexcept;

 private:
  static void serve(const void* self, std::size_t index, std::size_t count);

  const backend& device_;
  team& workers_;
  run_state* run_ = nullptr;
  std::atomic<std::size_t> pending_{0};
  std::mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace xferkit::detail
