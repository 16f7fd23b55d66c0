#pragma once

#include <xferkit/kinds.hpp>

#include <cstddef>

namespace xferkit::detail {

/// What a device knows about an address.
struct address_facts {
  memory_kind kind = memory_kind::pageable;
  std::byte* on_device = nullptr;  ///< The address that a kernel can use, if there is one.
  std::size_t pinned_ahead = 0;    ///< Bytes from the address to the end of its pinned range.
  bool on_other_device = false;
};

/// The half of a backend that deals in memory. Thread-safe; failures throw `error`.
class device_memory {
 public:
  virtual ~device_memory() = default;

  /// Pinned, managed or device memory, 256-byte aligned. `bytes` is not 0.
  [[nodiscard]] virtual void* allocate(memory_kind kind, std::size_t bytes) = 0;
  virtual void release(memory_kind kind, void* data) noexcept = 0;
  [[nodiscard]] virtual std::size_t free_bytes() = 0;

  virtual void pin(const void* data, std::size_t bytes, bool read_only) = 0;
  virtual void unpin(const void* data) noexcept = 0;
  /// Whether kernels can use registered memory by its host address, as they can allocated memory.
  [[nodiscard]] virtual bool pins_in_place() = 0;

  [[nodiscard]] virtual address_facts probe(const void* address) = 0;

  [[nodiscard]] virtual bool is_read_mostly(const void* data, std::size_t bytes) = 0;
  virtual void advise_read_mostly(const void* data, std::size_t bytes) = 0;
  virtual void withdraw_read_mostly(const void* data, std::size_t bytes) noexcept = 0;

  /// Makes this device the calling thread's current one. Returns what `leave` needs to undo that.
  [[nodiscard]] virtual int enter() noexcept = 0;
  virtual void leave(int entered) noexcept = 0;
};

/// Holds a device current. Every backend call needs one on its thread.
class device_scope {
 public:
  explicit device_scope(device_memory& device) : device_(device), entered_(device.enter()) {}
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;
  ~device_scope() { device_.leave(entered_); }

 private:
  device_memory& device_;
  int entered_;
};

}  // namespace xferkit::detail
