#pragma once

#include <cstdint>

#include "device/cuda/driver.hpp"
#include "device/device_memory.hpp"

namespace xferkit::detail {

/// One life of a CUDA context. Threads switch to it and back through the driver: `cudaSetDevice`
/// would open a context on whichever GPU a thread returns to.
class cuda_context {
 public:
  /// The calling thread's context if that is on this GPU, or else the GPU's primary one.
  explicit cuda_context(int ordinal);

  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] std::uint64_t life() const { return id_; }
  [[nodiscard]] bool is_lost() const noexcept;

  [[nodiscard]] thread_state enter() const noexcept;
  void leave(const thread_state& before) const noexcept;

 private:
  [[nodiscard]] bool runtime_agrees() const noexcept;
  [[nodiscard]] bool adopt_current();
  void open_on_this_thread();

  int ordinal_;
  CUcontext handle_ = nullptr;
  unsigned long long id_ = 0;
};

}  // namespace xferkit::detail
