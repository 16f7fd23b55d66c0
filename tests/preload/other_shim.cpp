// Replaces `dlsym`, as tools that share a GPU do, and prints what it is asked for.

#include <dlfcn.h>

#include <cstdio>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] void* dlsym(void* handle, const char* name) noexcept {
  if (name[0] == 'c' && name[1] == 'u') std::printf("asked for %s\n", name);
  void* system = ::dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
  if (system == nullptr) system = ::dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.17");
  return reinterpret_cast<void* (*)(void*, const char*)>(system)(handle, name);
}
