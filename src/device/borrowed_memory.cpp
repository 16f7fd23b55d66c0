#include "device/borrowed_memory.hpp"

#include <string>
#include <utility>

#include "device/device_memory.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {

borrowed_memory::borrowed_memory(device_allocator allocator) : allocator_(std::move(allocator)) {
  if ((allocator_.allocate == nullptr) != (allocator_.deallocate == nullptr)) {
    throw error(errc::invalid_argument, "a device allocator needs both allocate and deallocate");
  }
}

void* borrowed_memory::allocate(std::size_t bytes, stream_t stream) {
  block taken{nullptr, saturating_add(bytes, device_alignment)};
  std::string cause;
  try {
    taken.start = allocator_.allocate(taken.bytes, stream);
  } catch (const std::exception& failure) {
    cause = std::string(": ") + failure.what();
  }
  if (taken.start == nullptr) {
    throw error(errc::out_of_memory,
                "the device allocator refused " + readable_size(taken.bytes) + cause);
  }
  const std::uintptr_t start = address_of(taken.start);
  void* aligned =
      static_cast<std::byte*>(taken.start) + (round_up(start, device_alignment) - start);
  const std::lock_guard lock(mutex_);
  blocks_[aligned] = taken;
  return aligned;
}

void borrowed_memory::release(void* data, stream_t stream) noexcept {
  std::unique_lock lock(mutex_);
  const block taken = blocks_.extract(data).mapped();
  lock.unlock();
  allocator_.deallocate(taken.start, taken.bytes, stream);
}

}  // namespace xferkit::detail
