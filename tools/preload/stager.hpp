#pragma once

#include <memory>

#include "device/driver/driver_link.hpp"
#include "transfer/copier.hpp"

namespace xferkit::preload {

/// What the contexts of one GPU share.
struct shared_gpu;

/// The library's copy engine for one CUDA context of the program. It frees nothing until that
/// context has ended, since unpinning would wait for all work on the card. Thread-safe; failures
/// throw.
class stager {
 public:
  /// Null if the thread has no context, or the settings are wrong.
  [[nodiscard]] static std::shared_ptr<stager> of_current_context();

  stager(const detail::driver_context& current, detail::device_description device, shared_gpu& gpu);
  stager(const stager&) = delete;
  stager& operator=(const stager&) = delete;
  /// Only for a context that has ended.
  ~stager();

  [[nodiscard]] const detail::driver_context& context() const { return *context_; }
  /// The request must have `by_driver`, and must block.
  [[nodiscard]] detail::copy_outcome copy(detail::copy_request request);

 private:
  [[nodiscard]] bool has_ended(CUdevice asking) const;

  std::shared_ptr<detail::driver_context> context_;
  detail::device_description description_;
  std::shared_ptr<detail::device_memory> memory_;
  detail::driver_link link_;
  detail::stream_order order_;
  detail::memory_budget budget_;
  detail::block_pool pool_;
  detail::mover mover_;
  detail::copier copier_;
};

}  // namespace xferkit::preload
