#pragma once

#include <xferkit/host_device.hpp>

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string_view>
#include <utility>

#include "device/borrowed_memory.hpp"
#include "device/device_memory.hpp"

namespace xferkit::detail {

/// The host device's memory: separate poisoned allocations, under CUDA's rules.
/// It also keeps the device's settings, and injects its faults.
class host_memory final : public device_memory {
 public:
  explicit host_memory(host_device settings, const device_allocator& allocator = {})
      : settings_(std::move(settings)), borrowed_(allocator) {}

  void* allocate(memory_kind kind, std::size_t bytes) override;
  void release(memory_kind kind, void* data) noexcept override;
  std::size_t free_bytes() override;
  void pin(const void* data, std::size_t bytes, bool read_only) override;
  void unpin(const void* data) noexcept override;
  bool pins_in_place() override { return settings_.capabilities.registration; }
  address_facts probe(const void* address) override;
  bool is_read_mostly(const void* data, std::size_t bytes) override;
  void advise_read_mostly(const void* data, std::size_t bytes) override;
  void withdraw_read_mostly(const void* data, std::size_t bytes) noexcept override;
  [[nodiscard]] const void* registry() const override { return this; }
  [[nodiscard]] std::uint64_t life() const override { return 0; }
  [[nodiscard]] bool is_lost() const noexcept override { return lost_; }
  thread_state enter() noexcept override;
  void leave(const thread_state& before) noexcept override;

  /// The device that is current on the calling thread, if any.
  [[nodiscard]] static const host_memory* current();
  /// Frees all memory and ends all registrations, as `cudaDeviceReset` does. No work may be queued.
  void reset();
  [[nodiscard]] const host_device& settings() const { return settings_; }

  /// Reports a call to `host_device::on_call`, and throws if it is to fail, or if the device
  /// is not current.
  void admit(std::string_view call);
  /// Throws, as CUDA does, if the bytes start in a known range and leave it.
  void require_one_range(const void* data, std::size_t bytes);
  /// Throws where a kernel would fault.
  void require_reachable(const void* data);
  /// Throws unless the device can prefetch and advise, and the bytes are managed.
  void require_migratable(const void* data, std::size_t bytes);

 private:
  struct range {
    memory_kind kind;
    std::size_t bytes;
    bool allocated = false;  ///< By the device itself, which must then free it.
  };
  using range_map = std::map<std::uintptr_t, range>;

  [[nodiscard]] range_map::const_iterator find(const void* address) const;

  const host_device settings_;
  borrowed_memory borrowed_;
  std::atomic<bool> lost_{false};
  std::mutex hook_mutex_;
  bool broken_ = false;

  std::mutex mutex_;
  range_map ranges_;
  std::set<std::uintptr_t> read_mostly_;  ///< Page numbers.
  std::size_t device_bytes_ = 0;
};

}  // namespace xferkit::detail
