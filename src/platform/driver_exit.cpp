#include "platform/driver_exit.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bitset>
#include <climits>
#include <cstdlib>
#include <future>
#include <mutex>

#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

using key_set = std::bitset<PTHREAD_KEYS_MAX>;

link_map* driver = nullptr;
key_set drivers_keys;

key_set keys_with_values() {
  key_set found;
  for (pthread_key_t key = 0; key < found.size(); ++key)
    found[key] = ::pthread_getspecific(key) != nullptr;
  return found;
}

key_set keys_set_by(const std::function<void()>& action) {
  // An allocator's own key is set before the first look.
  void* const volatile block = std::malloc(1);
  std::free(block);
  const key_set before = keys_with_values();
  action();
  return keys_with_values() & ~before;
}

void do_nothing() {}

void drop_destructors() {
  for (pthread_key_t key = 0; key < drivers_keys.size(); ++key) {
    if (drivers_keys[key]) ::pthread_setspecific(key, nullptr);
  }
  // The loader reads these entries only at exit, and the child has a copy of its own.
  const auto page = static_cast<std::size_t>(::getpagesize());
  const link_map& library = *driver;
  for (ElfW(Dyn)* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != DT_FINI && entry->d_tag != DT_FINI_ARRAYSZ) continue;
    auto* const value = reinterpret_cast<char*>(&entry->d_un);
    if (::mprotect(value - address_of(value) % page, page, PROT_READ | PROT_WRITE) != 0) return;
    entry->d_un.d_ptr =
        entry->d_tag == DT_FINI ? reinterpret_cast<ElfW(Addr)>(do_nothing) - library.l_addr : 0;
  }
}

}  // namespace

void skip_driver_cleanup_in_children(const std::function<void()>& use_driver) {
  static std::once_flag once;
  std::call_once(once, [&] {
    // The handle stays open, so that the entries outlive every fork.
    void* const handle = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr || ::dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&driver)) != 0)
      return;
    drivers_keys = std::async(std::launch::async, keys_set_by, std::cref(use_driver)).get();
    ::pthread_atfork(nullptr, nullptr, drop_destructors);
  });
}

}  // namespace xferkit::detail
