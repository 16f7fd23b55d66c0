#pragma once

#include <cstdint>
#include <optional>

#include "device/backend.hpp"
#include "device/driver/driver.hpp"

namespace xferkit::detail {

/// One life of a CUDA context. Threads switch to it and back through the driver: `cudaSetDevice`
/// would open a context on whichever GPU a thread returns to.
class driver_context {
 public:
  /// Called after a thread has switched to the context. False if it cannot use it after all.
  using switch_hook = bool (*)(int ordinal) noexcept;

  /// The calling thread's context, if it has one. `ordinal` is only passed to the hook.
  [[nodiscard]] static std::optional<driver_context> current(switch_hook after_switch = nullptr,
                                                             int ordinal = 0);

  [[nodiscard]] CUcontext handle() const { return handle_; }
  [[nodiscard]] CUdevice device() const { return device_; }
  [[nodiscard]] std::uint64_t life() const { return id_; }
  [[nodiscard]] bool is_lost() const noexcept;
  /// For a context that may have been destroyed, whose handle must not even be asked about.
  void forget() { handle_ = nullptr; }

  /// What copies need to know of the device. The context must be current.
  [[nodiscard]] device_description describe() const;

  [[nodiscard]] thread_state enter() const noexcept;
  void leave(const thread_state& before) const noexcept;

 private:
  CUcontext handle_ = nullptr;
  CUdevice device_ = 0;
  unsigned long long id_ = 0;
  switch_hook after_switch_ = nullptr;
  int ordinal_ = 0;
};

}  // namespace xferkit::detail
