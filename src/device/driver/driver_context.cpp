#include "device/driver/driver_context.hpp"

#include <array>

#include "util/text.hpp"

namespace xferkit::detail {

std::optional<driver_context> driver_context::current(switch_hook after_switch, int ordinal) {
  driver_context found;
  found.after_switch_ = after_switch;
  found.ordinal_ = ordinal;
  const bool usable = driver().get_context(&found.handle_) == CUDA_SUCCESS &&
                      found.handle_ != nullptr &&
                      driver().context_id(found.handle_, &found.id_) == CUDA_SUCCESS &&
                      driver().context_device(&found.device_) == CUDA_SUCCESS;
  return usable ? std::optional(found) : std::nullopt;
}

// A primary context keeps its handle through a reset, but gets a new id.
bool driver_context::is_lost() const noexcept {
  unsigned long long id = 0;
  return handle_ == nullptr || driver().context_id(handle_, &id) != CUDA_SUCCESS || id != id_;
}

device_description driver_context::describe() const {
  unsigned flags = 0;
  int maps = 0;
  std::array<char, 32> pci_id{};
  driver().context_flags.checked(&flags);
  driver().device_attribute.checked(&maps, CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, device_);
  driver().pci_id(pci_id.data(), pci_id.size(), device_);
  device_description gpu;
  gpu.ordinal = device_;
  gpu.pci_id = lower_case(pci_id.data());
  gpu.capabilities.mapping = maps != 0;
  gpu.blocking_sync = (flags & CU_CTX_SCHED_MASK) == CU_CTX_SCHED_BLOCKING_SYNC;
  gpu.runs_own_kernels = false;
  return gpu;
}

thread_state driver_context::enter() const noexcept {
  CUcontext before = nullptr;
  if (is_lost() || driver().get_context(&before) != CUDA_SUCCESS) return {};
  if (before != handle_) {
    if (driver().set_context(handle_) != CUDA_SUCCESS) return {};
    if (after_switch_ != nullptr && !after_switch_(ordinal_)) {
      driver().set_context(before);
      return {};
    }
  }
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  driver().exchange_capture_mode(&mode);
  return {before, mode, true};
}

void driver_context::leave(const thread_state& before) const noexcept {
  auto mode = static_cast<CUstreamCaptureMode>(before.capture_mode);
  driver().exchange_capture_mode(&mode);
  if (before.context == handle_) return;
  driver().set_context(static_cast<CUcontext>(const_cast<void*>(before.context)));
}

}  // namespace xferkit::detail
