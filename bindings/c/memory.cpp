#include <xferkit/memory.hpp>

#include <map>
#include <memory>
#include <mutex>

#include "calls.hpp"

namespace xferkit::c {
namespace {

/// Keeps the owners of what C knows only by its address. An address that is there twice, as after
/// `cudaDeviceReset`, is given up in the order of its arrival.
class owners {
 public:
  void add(const void* address, std::shared_ptr<const void> owner) {
    const std::lock_guard lock(mutex_);
    by_address_.emplace(address, std::move(owner));
  }

  void remove(const void* address, const char* origin) {
    if (address == nullptr) return;
    std::shared_ptr<const void> owner;  // Ends outside the lock, since that may wait for the GPU.
    const std::lock_guard lock(mutex_);
    const auto found = by_address_.lower_bound(address);
    if (found == by_address_.end() || found->first != address) {
      refuse(std::string("the pointer is not from ") + origin + ", or has been given up already");
    }
    owner = std::move(by_address_.extract(found).mapped());
  }

 private:
  std::mutex mutex_;
  std::multimap<const void*, std::shared_ptr<const void>> by_address_;
};

struct held_memory {
  owners allocated;
  owners registered;
};

// Never destroyed: `atexit` may free memory after every static is gone.
held_memory& held() {
  static auto* const memory = new held_memory;
  return *memory;
}

memory_kind memory_kind_of(int kind) {
  switch (kind) {
    case XK_PINNED: return memory_kind::pinned;
    case XK_DEVICE: return memory_kind::device;
    case XK_MANAGED: return memory_kind::managed;
    default: refuse("the kind of memory is none of XK_PINNED, XK_DEVICE and XK_MANAGED");
  }
}

}  // namespace
}  // namespace xferkit::c

using namespace xferkit;
using namespace xferkit::c;

xk_status xk_allocate(xk_context* context, int kind, size_t bytes, void** data) {
  return guarded([&] {
    void*& result = cleared(data, "the place for the pointer");
    const auto source = detail::source_of(context_of(context));
    const memory_kind chosen = memory_kind_of(kind);
    void* const block = detail::allocate(source.get(), chosen, bytes, 1);
    const auto release = [=](void* freed) {
      detail::deallocate(source.get(), chosen, freed, bytes);
    };
    held().allocated.add(block, std::shared_ptr<void>(block, release));
    result = block;
  });
}

xk_status xk_free(void* data) {
  return guarded([&] { held().allocated.remove(data, "xk_allocate"); });
}

xk_status xk_register(xk_context* context, const void* data, size_t bytes) {
  return guarded([&] {
    const auto source = detail::source_of(context_of(context));
    if (data == nullptr) refuse("the pointer is null");
    refuse_negative({bytes}, "the byte count");
    held().registered.add(data, detail::pin_elements(source, data, bytes, 1));
  });
}

xk_status xk_unregister(const void* data) {
  return guarded([&] { held().registered.remove(data, "xk_register"); });
}
