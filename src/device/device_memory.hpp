#pragma once

#include <xferkit/error.hpp>
#include <xferkit/kinds.hpp>

#include <cstddef>
#include <cstdint>
#include <new>

#include "util/process.hpp"

namespace xferkit::detail {

/// As from `cudaMalloc`; textures need it.
inline constexpr std::size_t device_alignment = 512;

/// What a thread had before a device was made current on it.
struct thread_state {
  const void* context = nullptr;
  int capture_mode = 0;
  bool entered = false;  ///< False if the device could not be made current.
};

/// What a device knows about an address.
struct address_facts {
  memory_kind kind = memory_kind::pageable;
  std::byte* on_device = nullptr;  ///< The address that a kernel can use, if there is one.
  std::size_t pinned_ahead = 0;    ///< Bytes from the address to the end of its pinned range.
  bool on_other_device = false;
  std::size_t device_ahead = 0;  ///< Likewise in a device allocation, or 0 if that is unknown.
};

/// The half of a backend that deals in memory. Thread-safe; failures throw `error`.
class device_memory {
 public:
  virtual ~device_memory() = default;

  /// Pinned, managed or device memory, aligned to `device_alignment`. `bytes` is not 0.
  [[nodiscard]] virtual void* allocate(memory_kind kind, std::size_t bytes) = 0;
  /// CUDA waits here for all work on the card, and so it does in `unpin`.
  virtual void release(memory_kind kind, void* data) noexcept = 0;
  [[nodiscard]] virtual std::size_t free_bytes() = 0;

  virtual void pin(const void* data, std::size_t bytes, bool read_only) = 0;
  virtual void unpin(const void* data) noexcept = 0;
  /// Whether kernels can use registered memory by its host address, as they can allocated memory.
  [[nodiscard]] virtual bool pins_in_place() = 0;

  [[nodiscard]] virtual address_facts probe(const void* address) = 0;

  /// Equal for devices that see the same registrations.
  [[nodiscard]] virtual const void* registry() const = 0;

  /// Whether every page of the bytes has that advice.
  [[nodiscard]] virtual bool is_read_mostly(const void* data, std::size_t bytes) = 0;
  virtual void advise_read_mostly(const void* data, std::size_t bytes) = 0;
  virtual void withdraw_read_mostly(const void* data, std::size_t bytes) noexcept = 0;

  /// Tells apart the lives of a GPU between resets.
  [[nodiscard]] virtual std::uint64_t life() const = 0;
  /// Whether a reset has destroyed all that was allocated, registered or created on the device.
  [[nodiscard]] virtual bool is_lost() const noexcept = 0;

  /// Makes this device the calling thread's current one, and lets the thread allocate and wait
  /// while another captures a graph.
  [[nodiscard]] virtual thread_state enter() noexcept = 0;
  virtual void leave(const thread_state& before) noexcept = 0;
};

/// Holds a device current, and cancellation off. Every backend call needs one on its thread.
class device_scope {
 public:
  /// For clean-up, which must test the result and leave a lost device alone.
  device_scope(device_memory& device, std::nothrow_t /*tag*/) noexcept
      : device_(device), before_(device.enter()) {}
  explicit device_scope(device_memory& device) : device_scope(device, std::nothrow) {
    if (before_.entered) return;
    throw error(errc::device_failure,
                device.is_lost()
                    ? "the device has been reset, which ended this context; make a new one"
                    : "the context's device cannot be made current on this thread");
  }
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;
  ~device_scope() {
    if (before_.entered) device_.leave(before_);
  }

  explicit operator bool() const { return before_.entered; }

 private:
  uncancellable whole_;
  device_memory& device_;
  thread_state before_;
};

}  // namespace xferkit::detail
