#include <dlfcn.h>

#include <map>

#include "driver_program.hpp"

#ifdef LINKS_DRIVER
// clang-format off
#define EACH_SYMBOL(X) \
  X(cuMemcpy, _ptds) X(cuMemcpyHtoD_v2, _ptds) X(cuMemcpyDtoH_v2, _ptds) X(cuMemcpy2D_v2, _ptds) \
  X(cuMemcpy2DUnaligned_v2, _ptds) X(cuMemcpy3D_v2, _ptds) X(cuMemcpyAsync, _ptsz) \
  X(cuMemcpyHtoDAsync_v2, _ptsz) X(cuMemcpyDtoHAsync_v2, _ptsz) X(cuMemcpy2DAsync_v2, _ptsz) \
  X(cuMemcpy3DAsync_v2, _ptsz)
// clang-format on
#define DECLARE(name, suffix) extern "C" decltype(name) name##suffix;
#define ENTRIES(name, suffix) \
  {#name, reinterpret_cast<void*>(name)}, {#name #suffix, reinterpret_cast<void*>(name##suffix)},
EACH_SYMBOL(DECLARE)  // NOLINT(readability-identifier-naming)
#else
#define EACH_SYMBOL(X)
#endif

namespace driver_program {

void* driver_symbol(const char* symbol) {
  static void* const library = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  expect(library != nullptr, "loading the driver");
  void* const found = ::dlsym(library, symbol);
  expect(found != nullptr, symbol);
  return found;
}

void* copy_function(const std::string& name) {
  static const std::map<std::string, void*> linked{EACH_SYMBOL(ENTRIES)};
  std::string symbol = name == "cuMemcpy" || name == "cuMemcpyAsync" ? name : name + "_v2";
  if (per_thread) symbol += name.find("Async") != std::string::npos ? "_ptsz" : "_ptds";
  if (reach == "link") return linked.at(symbol);
  if (reach == "dlsym") return driver_symbol(symbol.c_str());
  return queried_function(name, per_thread ? 7000 : 4000);
}

// As the CUDA runtime does: it asks the function from `dlsym` for itself, and uses the answer.
void* queried_function(const std::string& name, int version) {
  const cuuint64_t flags = per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0;
  void* query = nullptr;
  void* found = nullptr;
  CUdriverProcAddressQueryResult status{};
  call("cuGetProcAddress_v2", "cuGetProcAddress", &query, reach == "query" ? 12000 : 11030,
       cuuint64_t{0}, &status);
  if (reach == "query") {
    reinterpret_cast<decltype(&cuGetProcAddress)>(query)(name.c_str(), &found, version, flags,
                                                         &status);
  } else {
    using first_form = CUresult (*)(const char*, void**, int, cuuint64_t);
    reinterpret_cast<first_form>(query)(name.c_str(), &found, version, flags);
  }
  expect(found != nullptr, name);
  return found;
}

}  // namespace driver_program
