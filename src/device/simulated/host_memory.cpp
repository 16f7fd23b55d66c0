#include "device/simulated/host_memory.hpp"

#include <xferkit/error.hpp>

#include <driver_types.h>

#include <cstdlib>
#include <cstring>
#include <string>

#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

// Large as an integer, and about -6e18 as a float.
constexpr int fresh_memory_poison = 0xde;

constexpr std::size_t advised_page_bytes = 4096;

thread_local const host_memory* current_device = nullptr;

template <class Visit>
void for_each_page(const void* data, std::size_t bytes, Visit visit) {
  const std::uintptr_t last = (address_of(data) + bytes - 1) / advised_page_bytes;
  for (std::uintptr_t page = address_of(data) / advised_page_bytes; page <= last; ++page)
    visit(page);
}

error host_failure(cudaError_t status, const std::string& cause) {
  error_details details;
  details.cuda_status = status;
  details.sticky = status == cudaErrorIllegalAddress;
  const errc code =
      status == cudaErrorMemoryAllocation ? errc::out_of_memory : errc::device_failure;
  return {code, "host device: " + cause, details};
}

}  // namespace

thread_state host_memory::enter() noexcept {
  if (lost_) return {};
  return {std::exchange(current_device, this), 0, true};
}

void host_memory::leave(const thread_state& before) noexcept {
  current_device = static_cast<const host_memory*>(before.context);
}

const host_memory* host_memory::current() {
  return current_device;
}

void host_memory::reset() {
  const std::lock_guard lock(mutex_);
  lost_ = true;
  for (const auto& [start, held] : std::exchange(ranges_, {})) {
    if (held.allocated) std::free(reinterpret_cast<void*>(start));
  }
}

void host_memory::admit(std::string_view call) {
  if (current_device != this) {
    throw host_failure(cudaErrorDeviceUninitialized, "it is not current on this thread");
  }
  const std::lock_guard lock(hook_mutex_);
  const auto fault =
      broken_ || !settings_.on_call ? host_device::fault::none : settings_.on_call(call);
  broken_ = broken_ || fault == host_device::fault::sticky;
  if (!broken_ && fault == host_device::fault::none) return;

  const std::string cause = "injected fault in " + std::string(call);
  if (broken_) throw host_failure(cudaErrorIllegalAddress, cause);
  const bool allocates = call.rfind("allocate", 0) == 0 || call == "register";
  throw host_failure(allocates ? cudaErrorMemoryAllocation : cudaErrorUnknown, cause);
}

void* host_memory::allocate(memory_kind kind, std::size_t bytes) {
  admit("allocate_" + std::string(to_string(kind)));
  if (kind == memory_kind::managed && !settings_.capabilities.managed) {
    throw host_failure(cudaErrorNotSupported, "there is no managed memory");
  }
  const std::size_t on_device = kind == memory_kind::device ? bytes : 0;
  const bool borrows = kind == memory_kind::device && borrowed_;
  void* data = borrows ? borrowed_.allocate(bytes, nullptr) : nullptr;
  const std::lock_guard lock(mutex_);
  if (!borrows && (on_device > settings_.capacity - device_bytes_ ||
                   ::posix_memalign(&data, device_alignment, bytes) != 0)) {
    throw host_failure(cudaErrorMemoryAllocation, "out of memory");
  }
  std::memset(data, fresh_memory_poison, bytes);
  ranges_[address_of(data)] = {kind, bytes, !borrows};
  if (!borrows) device_bytes_ += on_device;
  return data;
}

void host_memory::release(memory_kind kind, void* data) noexcept {
  std::unique_lock lock(mutex_);
  const range held = ranges_.extract(address_of(data)).mapped();
  if (kind == memory_kind::device && held.allocated) device_bytes_ -= held.bytes;
  lock.unlock();
  return held.allocated ? std::free(data) : borrowed_.release(data, nullptr);
}

std::size_t host_memory::free_bytes() {
  const std::lock_guard lock(mutex_);
  return settings_.capacity - device_bytes_;
}

void host_memory::pin(const void* data, std::size_t bytes, bool /*read_only*/) {
  admit("register");
  if (!settings_.capabilities.registration) {
    throw host_failure(cudaErrorNotSupported, "memory cannot be registered");
  }
  const std::lock_guard lock(mutex_);
  const auto next = ranges_.lower_bound(address_of(data));
  if (find(data) != ranges_.end() ||
      (next != ranges_.end() && next->first - address_of(data) < bytes)) {
    throw host_failure(cudaErrorHostMemoryAlreadyRegistered, "part of the memory is registered");
  }
  ranges_[address_of(data)] = {memory_kind::pinned, bytes};
}

void host_memory::unpin(const void* data) noexcept {
  const std::lock_guard lock(mutex_);
  ranges_.erase(address_of(data));
}

host_memory::range_map::const_iterator host_memory::find(const void* address) const {
  auto found = ranges_.upper_bound(address_of(address));
  if (found == ranges_.begin()) return ranges_.end();
  --found;
  return address_of(address) - found->first < found->second.bytes ? found : ranges_.end();
}

address_facts host_memory::probe(const void* address) {
  const std::lock_guard lock(mutex_);
  const auto found = find(address);
  if (found == ranges_.end()) return {};
  address_facts facts{found->second.kind, static_cast<std::byte*>(const_cast<void*>(address))};
  if (current_device != this) facts.on_device = nullptr;  // As CUDA without a context.
  if (facts.kind == memory_kind::pinned) {
    facts.pinned_ahead = found->first + found->second.bytes - address_of(address);
  }
  return facts;
}

void host_memory::require_one_range(const void* data, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto found = find(data);
  if (found != ranges_.end() && bytes > found->first + found->second.bytes - address_of(data)) {
    throw host_failure(cudaErrorInvalidValue, "the bytes cross the end of an allocation");
  }
}

void host_memory::require_reachable(const void* data) {
  if (probe(data).kind == memory_kind::pageable)
    throw host_failure(cudaErrorIllegalAddress, "a kernel cannot reach pageable memory");
}

void host_memory::require_migratable(const void* data, std::size_t bytes) {
  const capabilities& can = settings_.capabilities;
  const memory_kind kind = probe(data).kind;
  const bool migrates =
      kind == memory_kind::managed || (kind == memory_kind::pageable && can.pageable_access);
  if (!can.concurrent_managed || !migrates) {
    throw host_failure(cudaErrorInvalidDevice, "this memory cannot be prefetched or advised");
  }
  require_one_range(data, bytes);
}

bool host_memory::is_read_mostly(const void* data, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  bool all = true;
  for_each_page(data, bytes, [&](auto page) { all = all && read_mostly_.count(page) != 0; });
  return all;
}

void host_memory::advise_read_mostly(const void* data, std::size_t bytes) {
  admit("advise");
  require_migratable(data, bytes);
  const std::lock_guard lock(mutex_);
  for_each_page(data, bytes, [&](auto page) { read_mostly_.insert(page); });
}

void host_memory::withdraw_read_mostly(const void* data, std::size_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  for_each_page(data, bytes, [&](auto page) { read_mostly_.erase(page); });
}

}  // namespace xferkit::detail
