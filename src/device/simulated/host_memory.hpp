#pragma once

#include <xferkit/host_device.hpp>

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string_view>
#include <utility>

#include "device/device_memory.hpp"

namespace xferkit::detail {

/// The host device's memory: separate poisoned allocations, under CUDA's rules.
/// It also keeps the device's settings, and injects its faults.
class host_memory final : public device_memory {
 public:
  explicit host_memory(host_device settings) : settings_(std::move(settings)) {}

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
  int enter() noexcept override { return 0; }
  void leave(int /*entered*/) noexcept override {}

  /// Reports a call to `host_device::on_call`, and throws if it is to fail.
  void admit(std::string_view call);
  /// Throws, as CUDA does, if the bytes start in a known range and leave it.
  void require_one_range(const void* data, std::size_t bytes);
  /// Throws unless the device can prefetch and advise, and the bytes are managed.
  void require_migratable(const void* data, std::size_t bytes);

 private:
  struct range {
    memory_kind kind;
    std::size_t bytes;
  };
  using range_map = std::map<std::uintptr_t, range>;

  [[nodiscard]] range_map::const_iterator find(const void* address) const;

  const host_device settings_;
  std::mutex hook_mutex_;
  bool broken_ = false;

  std::mutex mutex_;
  range_map ranges_;
  std::set<const void*> read_mostly_;
  std::size_t device_bytes_ = 0;
};

}  // namespace xferkit::detail
