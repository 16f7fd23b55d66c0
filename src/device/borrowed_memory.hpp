#pragma once

#include <xferkit/device_allocator.hpp>

#include <map>
#include <mutex>

namespace xferkit::detail {

/// Device memory from the application's allocator, aligned as the library needs it. Thread-safe.
class borrowed_memory {
 public:
  /// Throws `errc::invalid_argument` if only one of the two functions is set.
  explicit borrowed_memory(device_allocator allocator);

  /// Whether the application has given an allocator.
  explicit operator bool() const { return allocator_.allocate != nullptr; }

  /// Throws `errc::out_of_memory`.
  [[nodiscard]] void* allocate(std::size_t bytes, stream_t stream);
  void release(void* data, stream_t stream) noexcept;

 private:
  struct block {
    void* start;
    std::size_t bytes;
  };

  device_allocator allocator_;
  std::mutex mutex_;
  std::map<void*, block> blocks_;  ///< By their aligned addresses.
};

}  // namespace xferkit::detail
