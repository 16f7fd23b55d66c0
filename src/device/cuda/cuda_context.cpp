#include "device/cuda/cuda_context.hpp"

#include <future>

#include "device/cuda/cuda_check.hpp"

namespace xferkit::detail {

cuda_context::cuda_context(int ordinal) : ordinal_(ordinal) {
  if (!runtime_agrees()) {
    // On a thread of its own, so that the caller's current device stays as it is.
    std::async(std::launch::async, [this] { open_on_this_thread(); }).get();
  } else if (!adopt_current()) {
    open_on_this_thread();
  }
}

bool cuda_context::runtime_agrees() const noexcept {
  int current = -1;
  ignore_cuda(cudaGetDevice(&current));
  return current == ordinal_;
}

bool cuda_context::adopt_current() {
  return driver().get_context(&handle_) == CUDA_SUCCESS && handle_ != nullptr &&
         driver().context_id(handle_, &id_) == CUDA_SUCCESS;
}

void cuda_context::open_on_this_thread() {
  check_cuda(cudaSetDevice(ordinal_), "cudaSetDevice");
  if (!adopt_current()) throw_cuda_error(cudaErrorDeviceUninitialized, "cuCtxGetCurrent");
}

// A primary context keeps its handle through a reset, but gets a new id.
bool cuda_context::is_lost() const noexcept {
  unsigned long long id = 0;
  return driver().context_id(handle_, &id) != CUDA_SUCCESS || id != id_;
}

thread_state cuda_context::enter() const noexcept {
  CUcontext before = nullptr;
  if (is_lost() || driver().get_context(&before) != CUDA_SUCCESS) return {};
  if (before != handle_) {
    if (driver().set_context(handle_) != CUDA_SUCCESS) return {};
    // The runtime follows the driver, unless something between the two numbers the GPUs anew.
    if (!runtime_agrees()) ignore_cuda(cudaSetDevice(ordinal_));
    if (!runtime_agrees()) {
      driver().set_context(before);
      return {};
    }
  }
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  driver().exchange_capture_mode(&mode);
  return {before, mode, true};
}

void cuda_context::leave(const thread_state& before) const noexcept {
  auto mode = static_cast<CUstreamCaptureMode>(before.capture_mode);
  driver().exchange_capture_mode(&mode);
  if (before.context == handle_) return;
  driver().set_context(static_cast<CUcontext>(const_cast<void*>(before.context)));
}

}  // namespace xferkit::detail
