#pragma once

#include <xferkit/kinds.hpp>

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "device/device_memory.hpp"
#include "util/process.hpp"

namespace xferkit::detail {

/// Where all of the library's memory comes from, for contexts and allocators alike. Thread-safe.
class memory_source {
 public:
  struct settings {
    /// Blocks of at least this size are pinned by registering pages of the library's own. For huge
    /// pages, that is several times faster than CUDA's way.
    std::optional<std::size_t> registers_from;
    std::optional<int> node;
    std::size_t threads = 1;
    std::vector<int> cpus;
    std::size_t managed_limit = 0;
    /// Managed bytes in use. All sources on real GPUs share one count.
    std::shared_ptr<std::atomic<std::size_t>> managed_in_use;
  };

  memory_source(std::shared_ptr<device_memory> device, settings chosen);
  memory_source(const memory_source&) = delete;
  memory_source& operator=(const memory_source&) = delete;
  ~memory_source();

  /// Memory of any kind, aligned to `device_alignment`. `bytes` is not 0. A forked child may lack
  /// pinned blocks. Throws `error`.
  [[nodiscard]] void* allocate(memory_kind kind, std::size_t bytes);
  void release(memory_kind kind, void* data, std::size_t bytes) noexcept;

  /// Pinned memory for the application, which its children inherit. Freed blocks are kept for
  /// reuse, up to a limit: pinning is slow, and unpinning stalls the device.
  [[nodiscard]] void* allocate_pooled(std::size_t bytes);
  void release_pooled(void* data, std::size_t bytes) noexcept;
  void empty_pool() noexcept;

  /// Throws `errc::out_of_memory` unless this much managed memory may be on the device at once.
  void require_managed_room(std::size_t bytes);

  /// One of the blocks that it has registered, or null.
  [[nodiscard]] const void* any_registered();

  [[nodiscard]] device_memory& device() const { return *device_; }
  [[nodiscard]] bool forked() const noexcept { return process_.forked(); }
  /// False in a forked child, and after a reset.
  [[nodiscard]] bool is_usable() const noexcept { return !forked() && !device_->is_lost(); }

 private:
  [[nodiscard]] void* allocate_on_device(memory_kind kind, std::size_t bytes, bool inherited);
  [[nodiscard]] void* allocate_pinned(std::size_t bytes, bool inherited);
  [[nodiscard]] void* allocate_managed(std::size_t bytes);

  std::shared_ptr<device_memory> device_;
  settings settings_;
  process_mark process_;

  std::mutex mutex_;
  std::set<void*> registered_;
  std::multimap<std::size_t, void*> pool_;
  std::size_t pooled_bytes_ = 0;
};

/// The count behind `settings::managed_in_use` for real GPUs.
[[nodiscard]] std::shared_ptr<std::atomic<std::size_t>> managed_in_use_on_gpus();

}  // namespace xferkit::detail
