#pragma once

#include <atomic>
#include <vector>

#include "memory/scratch.hpp"

namespace xferkit::detail {

/// Serves one run's calls, if need be with pinned memory where the device has no room. Kernels
/// reach that far more slowly, but a refused call could neither be repeated nor left out. One call
/// at a time.
class spilling_scratch final : public scratch_source {
 public:
  spilling_scratch(scratch& on_device, block_pool& pool) : on_device_(on_device), pool_(pool) {}

  /// Throws the device's refusal before `allow`, or if there is no pinned memory either.
  void* take(std::size_t count, std::size_t element_size) override;
  void begin_chunk();
  /// Kernels must be able to reach pinned memory.
  void allow() { is_allowed_ = true; }
  /// For another run. The work of all calls must have ended.
  void reset();

  [[nodiscard]] bool has_spilled() const { return last_bytes_ != 0; }
  [[nodiscard]] scratch& on_device() const { return on_device_; }

 private:
  scratch& on_device_;
  block_pool& pool_;
  std::vector<lease> blocks_;
  std::atomic<std::size_t> last_bytes_{0};  ///< Only the last block is handed out.
  std::size_t used_ = 0;
  bool is_allowed_ = false;
};

}  // namespace xferkit::detail
