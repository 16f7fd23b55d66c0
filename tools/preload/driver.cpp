#include "preload/driver.hpp"

#include <xferkit/error.hpp>

#include <dlfcn.h>

#include <string>

#include "preload/dlsym.hpp"

namespace xferkit::preload {
namespace {

// Never closed: the functions found through it are kept.
void* loaded_driver() {
  return ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
}

}  // namespace

// A driver that a plug-in brought along is not in the global scope.
void* next_definition(const char* name) {
  if (void* const next = plain_dlsym(RTLD_NEXT, name)) return next;
  void* const library = loaded_driver();
  return library != nullptr ? plain_dlsym(library, name) : nullptr;
}

void* next_definition_or_load(const char* name) {
  if (void* const next = next_definition(name)) return next;
  return ::dlopen("libcuda.so.1", RTLD_LAZY) != nullptr ? next_definition(name) : nullptr;
}

}  // namespace xferkit::preload

namespace xferkit::detail {

void* find_in_driver(const char* name) {
  using query = CUresult (*)(const char*, void**, int, cuuint64_t, CUdriverProcAddressQueryResult*);
  static const auto ask = []() -> query {
    void* const library = preload::loaded_driver();
    if (library == nullptr) return nullptr;
    return reinterpret_cast<query>(preload::plain_dlsym(library, "cuGetProcAddress_v2"));
  }();
  void* found = nullptr;
  if (ask != nullptr) ask(name, &found, 12000, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
  return found;
}

void throw_cuda_error(int number, const char* call) {
  error_details details;
  details.cuda_status = number;
  throw error(number == CUDA_ERROR_OUT_OF_MEMORY ? errc::out_of_memory : errc::device_failure,
              std::string(call) + " failed", details);
}

// The program's runtime never learns of this library's calls.
void clear_pending_error() noexcept {}

}  // namespace xferkit::detail
