#include "platform/driver_exit.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

std::atomic<link_map*> driver{nullptr};

void do_nothing() {}

// The loader reads these entries only at exit, and the child has a copy of its own.
void drop_destructors() {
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

void skip_driver_cleanup_in_children() {
  // The handle stays open, so that the entries outlive every fork.
  void* const handle = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  link_map* found = nullptr;
  if (handle == nullptr || ::dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&found)) != 0)
    return;
  if (driver.exchange(found) == nullptr) ::pthread_atfork(nullptr, nullptr, drop_destructors);
}

}  // namespace xferkit::detail
