// Allocators and sanitizers call `dlsym` before anything is initialised, so the common path has no
// guard, no allocation and no call that they replace.

#include "preload/dlsym.hpp"

#include <dlfcn.h>

#include <atomic>

#include "preload/driver.hpp"
#include "preload/hooks.hpp"

namespace xferkit::preload {
namespace {

using lookup_function = void* (*)(void*, const char*);

#if defined(__x86_64__)
constexpr const char* first_glibc = "GLIBC_2.2.5";
#else
constexpr const char* first_glibc = "GLIBC_2.17";
#endif

lookup_function system_dlsym() {
  static std::atomic<void*> known{nullptr};
  if (known == nullptr) known = ::dlvsym(RTLD_NEXT, "dlsym", first_glibc);
  return reinterpret_cast<lookup_function>(known.load());
}

/// That of a library which is loaded after this one and replaces it too, or else the system's.
lookup_function next_dlsym() {
  static std::atomic<void*> known{nullptr};
  if (known == nullptr) known = plain_dlsym(RTLD_NEXT, "dlsym");
  return reinterpret_cast<lookup_function>(known.load());
}

}  // namespace

// The result is volatile to prevent a tail call, which would look up on behalf of the caller's
// caller.
void* plain_dlsym(void* handle, const char* name) {
  void* volatile found = system_dlsym()(handle, name);
  return found;
}

}  // namespace xferkit::preload

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] void* dlsym(void* handle, const char* name) noexcept {
  using namespace xferkit::preload;
  if (name[0] == 'c' && name[1] == 'u' && is_hooked(name)) {
    if (handle != RTLD_DEFAULT && handle != RTLD_NEXT) {
      return hook_for_symbol(name, next_dlsym()(handle, name));
    }
    // This library's own definition must not pass for a driver.
    if (next_definition(name) == nullptr) return plain_dlsym(RTLD_NEXT, name);
  }
  // A tail call: both special handles are resolved from the return address.
  using quiet_lookup = void* (*)(void*, const char*) noexcept;
  return reinterpret_cast<quiet_lookup>(next_dlsym())(handle, name);
}
