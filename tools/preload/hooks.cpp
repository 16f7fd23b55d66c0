// The three ways to the driver's copy functions: by linking, by `dlsym` and by `cuGetProcAddress`.

#include "preload/hooks.hpp"

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstring>

#include "preload/driver.hpp"
#include "preload/router.hpp"
#include "preload/tally.hpp"

namespace xferkit::preload {
namespace {

/// The driver's calls are no cancellation points, so a thread must not end in a hook. No destructor
/// restores the state: that can itself act on an asynchronous cancellation.
template <class Work>
CUresult without_cancellation(Work work) {
  int before = 0;
  ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
  const CUresult result = work();
  ::pthread_setcancelstate(before, &before);
  return result;
}

/// Hooks for the functions that have one name. A process may have several, such as the driver's and
/// another tool's, and each hook leads to its own. Hook 0 is the one that programs link.
template <class Call, class... Arguments>
class hook_set {
 public:
  static CUresult linked(const char* symbol, Arguments... arguments) {
    return without_cancellation([&] {
      if (targets[0] == nullptr) targets[0] = next_definition_or_load(symbol);
      return targets[0] == nullptr ? CUDA_ERROR_NOT_INITIALIZED : enter<0>(arguments...);
    });
  }

  static void* wrap(void* found) {
    const std::array hooks{enter<0>, enter<1>, enter<2>, enter<3>};
    for (std::size_t i = 1; i < hooks.size(); ++i) {
      void* const hook = reinterpret_cast<void*>(hooks[i]);
      void* held = nullptr;
      if (found == hook || targets[i].compare_exchange_strong(held, found) || held == found) {
        return hook;
      }
    }
    return found;
  }

 private:
  template <std::size_t Index>
  static CUresult enter(Arguments... arguments) {
    const auto target = reinterpret_cast<CUresult (*)(Arguments...)>(targets[Index].load());
    return without_cancellation([&] { return Call::run(target, arguments...); });
  }

  static inline std::array<std::atomic<void*>, 4> targets{};
};

template <class Forward>
CUresult handle_copy(copy_call call, bool blocking, CUstream stream, bool per_thread,
                     Forward forward) {
  call.blocking = blocking;
  call.stream = stream != nullptr ? stream : per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  return route_copy(call,
                    {[](void* state) { return (*static_cast<Forward*>(state))(); }, &forward});
}

/// `Number` tells apart functions with the same arguments.
template <int Number, bool PerThread, class... Arguments>
struct blocking_copy {
  using hooks = hook_set<blocking_copy, Arguments...>;

  static CUresult run(CUresult (*target)(Arguments...), Arguments... arguments) {
    return handle_copy(describe(arguments...), true, nullptr, PerThread,
                       [&] { return target(arguments...); });
  }
};

template <bool PerThread, class... Arguments>
struct queued_copy {
  using hooks = hook_set<queued_copy, Arguments..., CUstream>;

  static CUresult run(CUresult (*target)(Arguments..., CUstream), Arguments... arguments,
                      CUstream stream) {
    return handle_copy(describe(arguments...), false, stream, PerThread,
                       [&] { return target(arguments..., stream); });
  }
};

// clang-format off
template <bool P> using any_copy = blocking_copy<0, P, CUdeviceptr, CUdeviceptr, std::size_t>;
template <bool P> using up_copy = blocking_copy<0, P, CUdeviceptr, const void*, std::size_t>;
template <bool P> using down_copy = blocking_copy<0, P, void*, CUdeviceptr, std::size_t>;
template <bool P> using rows_copy = blocking_copy<0, P, const CUDA_MEMCPY2D*>;
template <bool P> using unaligned_copy = blocking_copy<1, P, const CUDA_MEMCPY2D*>;
template <bool P> using box_copy = blocking_copy<0, P, const CUDA_MEMCPY3D*>;
template <bool P> using any_async = queued_copy<P, CUdeviceptr, CUdeviceptr, std::size_t>;
template <bool P> using up_async = queued_copy<P, CUdeviceptr, const void*, std::size_t>;
template <bool P> using down_async = queued_copy<P, void*, CUdeviceptr, std::size_t>;
template <bool P> using rows_async = queued_copy<P, const CUDA_MEMCPY2D*>;
template <bool P> using box_async = queued_copy<P, const CUDA_MEMCPY3D*>;

// For each function: its kind, its name for cuGetProcAddress, the symbols of its legacy and its
// per-thread form, its parameters and their names.
#define XFERKIT_COPY_FUNCTIONS(X) \
  X(any_copy, "cuMemcpy", cuMemcpy, cuMemcpy_ptds, \
    (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes)) \
  X(up_copy, "cuMemcpyHtoD", cuMemcpyHtoD_v2, cuMemcpyHtoD_v2_ptds, \
    (CUdeviceptr to, const void* from, size_t bytes), (to, from, bytes)) \
  X(down_copy, "cuMemcpyDtoH", cuMemcpyDtoH_v2, cuMemcpyDtoH_v2_ptds, \
    (void* to, CUdeviceptr from, size_t bytes), (to, from, bytes)) \
  X(rows_copy, "cuMemcpy2D", cuMemcpy2D_v2, cuMemcpy2D_v2_ptds, \
    (const CUDA_MEMCPY2D* copy), (copy)) \
  X(unaligned_copy, "cuMemcpy2DUnaligned", cuMemcpy2DUnaligned_v2, cuMemcpy2DUnaligned_v2_ptds, \
    (const CUDA_MEMCPY2D* copy), (copy)) \
  X(box_copy, "cuMemcpy3D", cuMemcpy3D_v2, cuMemcpy3D_v2_ptds, \
    (const CUDA_MEMCPY3D* copy), (copy)) \
  X(any_async, "cuMemcpyAsync", cuMemcpyAsync, cuMemcpyAsync_ptsz, \
    (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream on), (to, from, bytes, on)) \
  X(up_async, "cuMemcpyHtoDAsync", cuMemcpyHtoDAsync_v2, cuMemcpyHtoDAsync_v2_ptsz, \
    (CUdeviceptr to, const void* from, size_t bytes, CUstream on), (to, from, bytes, on)) \
  X(down_async, "cuMemcpyDtoHAsync", cuMemcpyDtoHAsync_v2, cuMemcpyDtoHAsync_v2_ptsz, \
    (void* to, CUdeviceptr from, size_t bytes, CUstream on), (to, from, bytes, on)) \
  X(rows_async, "cuMemcpy2DAsync", cuMemcpy2DAsync_v2, cuMemcpy2DAsync_v2_ptsz, \
    (const CUDA_MEMCPY2D* copy, CUstream on), (copy, on)) \
  X(box_async, "cuMemcpy3DAsync", cuMemcpy3DAsync_v2, cuMemcpy3DAsync_v2_ptsz, \
    (const CUDA_MEMCPY3D* copy, CUstream on), (copy, on))
// clang-format on

struct copy_function_names {
  const char* name;
  std::array<const char*, 2> symbols;  ///< The legacy form, then the per-thread one.
  std::array<void* (*)(void*), 2> wrap;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define XFERKIT_NAMES(kind, name, legacy, per_thread, parameters, arguments) \
  {name, {#legacy, #per_thread}, {kind<false>::hooks::wrap, kind<true>::hooks::wrap}},
// NOLINTEND(bugprone-macro-parentheses)
constexpr copy_function_names copy_functions[] = {XFERKIT_COPY_FUNCTIONS(XFERKIT_NAMES)};

constexpr int first_with_wide_sizes = 3020;
constexpr int first_with_query_status = 12000;
constexpr int latest_known_version = 13000;

bool is_named(const char* text, const char* name) {
  return std::strcmp(text, name) == 0;
}

template <class... Status>
struct address_query {
  using hooks = hook_set<address_query, const char*, void**, int, cuuint64_t, Status...>;

  static CUresult run(CUresult (*target)(const char*, void**, int, cuuint64_t, Status...),
                      const char* name, void** found, int version, cuuint64_t flags,
                      Status... status);
};
using first_query = address_query<>;
using second_query = address_query<CUdriverProcAddressQueryResult*>;

template <class... Status>
CUresult address_query<Status...>::run(CUresult (*target)(const char*, void**, int, cuuint64_t,
                                                          Status...),
                                       const char* name, void** found, int version,
                                       cuuint64_t flags, Status... status) {
  const CUresult result = target(name, found, version, flags, status...);
  if (result != CUDA_SUCCESS || name == nullptr || found == nullptr || *found == nullptr) {
    return result;
  }
  const auto is_same_as = [&](int other_version, cuuint64_t other_flags) {
    void* other = nullptr;
    return target(name, &other, other_version, other_flags, Status{}...) == CUDA_SUCCESS &&
           other == *found;
  };
  // A later CUDA may give the name to a function with other arguments.
  const auto is_known = [&] {
    if (version <= latest_known_version || is_same_as(latest_known_version, flags)) return true;
    if (shared_counters* const counters = watching_counters()) ++counters->unknown_calls;
    return false;
  };

  if (is_named(name, "cuGetProcAddress") && is_known()) {
    *found = version >= first_with_query_status ? second_query::hooks::wrap(*found)
                                                : first_query::hooks::wrap(*found);
  }
  for (const copy_function_names& function : copy_functions) {
    if (!is_named(name, function.name) || version < first_with_wide_sizes || !is_known()) continue;
    const bool per_thread = (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0 &&
                            !is_same_as(version, CU_GET_PROC_ADDRESS_LEGACY_STREAM);
    *found = function.wrap[per_thread ? 1 : 0](*found);
  }
  return result;
}

using wrap_function = void* (*)(void*);

wrap_function wrapper_of(const char* symbol) {
  if (is_named(symbol, "cuGetProcAddress")) return first_query::hooks::wrap;
  if (is_named(symbol, "cuGetProcAddress_v2")) return second_query::hooks::wrap;
  for (const copy_function_names& function : copy_functions) {
    for (const std::size_t form : {0, 1}) {
      if (is_named(symbol, function.symbols[form])) return function.wrap[form];
    }
  }
  return nullptr;
}

}  // namespace

bool is_hooked(const char* symbol) noexcept {
  return wrapper_of(symbol) != nullptr;
}

void* hook_for_symbol(const char* symbol, void* found) noexcept {
  return found == nullptr ? nullptr : wrapper_of(symbol)(found);
}

// NOLINTBEGIN(readability-*, bugprone-macro-parentheses): the names are NVIDIA's.
#undef cuGetProcAddress
#define XFERKIT_LIST(...) __VA_ARGS__
#define XFERKIT_DEFINE(symbol, call, parameters, arguments)              \
  extern "C" [[gnu::visibility("default")]] CUresult symbol parameters { \
    return call::hooks::linked(#symbol, XFERKIT_LIST arguments);         \
  }
#define XFERKIT_DEFINE_BOTH(kind, name, legacy, per_thread, parameters, arguments) \
  XFERKIT_DEFINE(legacy, kind<false>, parameters, arguments)                       \
  XFERKIT_DEFINE(per_thread, kind<true>, parameters, arguments)

XFERKIT_COPY_FUNCTIONS(XFERKIT_DEFINE_BOTH)
XFERKIT_DEFINE(cuGetProcAddress, first_query,
               (const char* name, void** found, int version, cuuint64_t flags),
               (name, found, version, flags))
XFERKIT_DEFINE(cuGetProcAddress_v2, second_query,
               (const char* name, void** found, int version, cuuint64_t flags,
                CUdriverProcAddressQueryResult* status),
               (name, found, version, flags, status))
// NOLINTEND(readability-*, bugprone-macro-parentheses)

}  // namespace xferkit::preload
