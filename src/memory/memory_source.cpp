#include "memory/memory_source.hpp"

#include <xferkit/error.hpp>

#include <algorithm>
#include <utility>

#include "memory/pages.hpp"
#include "platform/host_limits.hpp"
#include "platform/locality.hpp"
#include "platform/trace_range.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

constexpr std::size_t pool_limit = 256 * mib;

/// Eight sizes between powers of two: at most an eighth is wasted.
std::size_t size_class(std::size_t bytes) {
  if (bytes > pool_limit) return bytes;
  return round_up(bytes, std::max<std::size_t>(floor_power_of_two(bytes) / 8, device_alignment));
}

}  // namespace

std::shared_ptr<std::atomic<std::size_t>> managed_in_use_on_gpus() {
  static const auto count = std::make_shared<std::atomic<std::size_t>>(0);
  return count;
}

memory_source::memory_source(std::shared_ptr<device_memory> device, settings chosen)
    : device_(std::move(device)), settings_(std::move(chosen)) {}

memory_source::~memory_source() {
  empty_pool();
}

void* memory_source::allocate(memory_kind kind, std::size_t bytes) {
  return kind == memory_kind::pageable ? map_pages(bytes) : allocate_on_device(kind, bytes, false);
}

void* memory_source::allocate_on_device(memory_kind kind, std::size_t bytes, bool inherited) {
  const trace_range traced("allocate");
  if (forked()) throw error(errc::unsupported, "a forked child cannot use its parent's device");
  const device_scope scope(*device_);
  if (kind == memory_kind::pinned) return allocate_pinned(bytes, inherited);
  if (kind == memory_kind::managed) return allocate_managed(bytes);
  return device_->allocate(kind, bytes);
}

void* memory_source::allocate_pinned(std::size_t bytes, bool inherited) {
  if (bytes >= settings_.registers_from.value_or(too_large) && device_->pins_in_place() &&
      (!inherited || pins_survive_forks())) {
    std::byte* data = map_pages(bytes);
    ask_for_huge_pages(data, bytes);
    if (!inherited) keep_from_children(data, bytes);
    if (settings_.node) prefer_node(data, bytes, *settings_.node);
    try {
      touch_pages(data, bytes, settings_.threads, settings_.cpus);
      device_->pin(data, bytes, false);
      const std::lock_guard lock(mutex_);
      registered_.insert(data);
      return data;
    } catch (const error&) {
      unmap_pages(data, bytes);  // CUDA's own allocator may still succeed.
    }
  }
  return device_->allocate(memory_kind::pinned, bytes);
}

const void* memory_source::any_registered() {
  const std::lock_guard lock(mutex_);
  return registered_.empty() ? nullptr : *registered_.begin();
}

void memory_source::require_managed_room(std::size_t bytes) {
  const auto refuse = [bytes](const std::string& limit) {
    throw error(errc::out_of_memory, readable_size(bytes) + " of managed memory would pass " +
                                         limit + ", and managed memory is never oversubscribed");
  };
  if (bytes > settings_.managed_limit) {
    refuse("the managed budget of " + readable_size(settings_.managed_limit) +
           " (XFERKIT_MANAGED_LIMIT)");
  }
  const std::size_t free = device_->free_bytes();
  if (bytes > free / 2) refuse("half of the device's " + readable_size(free) + " of free memory");
}

void* memory_source::allocate_managed(std::size_t bytes) {
  require_managed_room(bytes);  // Also keeps the sum below from overflowing.
  const std::size_t total = *settings_.managed_in_use += bytes;
  try {
    require_managed_room(total);
    return device_->allocate(memory_kind::managed, bytes);
  } catch (...) {
    *settings_.managed_in_use -= bytes;
    throw;
  }
}

void memory_source::release(memory_kind kind, void* data, std::size_t bytes) noexcept {
  const trace_range traced("release");
  if (kind == memory_kind::pageable) return unmap_pages(data, bytes);
  if (forked()) return;
  if (kind == memory_kind::managed) *settings_.managed_in_use -= bytes;
  std::unique_lock lock(mutex_);
  const bool registered = registered_.erase(data) != 0;
  lock.unlock();
  if (const device_scope scope{*device_, std::nothrow}) {
    registered ? device_->unpin(data) : device_->release(kind, data);
  }
  if (registered) unmap_pages(data, bytes);
}

void* memory_source::allocate_pooled(std::size_t bytes) {
  const std::size_t rounded = size_class(bytes);
  if (is_usable()) {
    const std::lock_guard lock(mutex_);
    if (const auto found = pool_.find(rounded); found != pool_.end()) {
      pooled_bytes_ -= rounded;
      return pool_.extract(found).mapped();
    }
  }
  try {
    return allocate_on_device(memory_kind::pinned, rounded, true);
  } catch (const error& failure) {
    std::unique_lock lock(mutex_);
    if (failure.code() != errc::out_of_memory || pool_.empty()) throw;
  }
  empty_pool();
  return allocate_on_device(memory_kind::pinned, rounded, true);
}

void memory_source::release_pooled(void* data, std::size_t bytes) noexcept {
  if (forked()) return;
  const std::size_t rounded = size_class(bytes);
  if (is_usable()) {
    const std::lock_guard lock(mutex_);
    if (rounded <= pool_limit - pooled_bytes_) {
      pool_.emplace(rounded, data);
      pooled_bytes_ += rounded;
      return;
    }
  }
  release(memory_kind::pinned, data, rounded);
}

void memory_source::empty_pool() noexcept {
  if (forked()) return;
  std::unique_lock lock(mutex_);
  const auto blocks = std::exchange(pool_, {});
  pooled_bytes_ = 0;
  lock.unlock();
  for (const auto& [bytes, data] : blocks) release(memory_kind::pinned, data, bytes);
}

}  // namespace xferkit::detail
