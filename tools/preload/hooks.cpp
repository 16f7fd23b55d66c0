// The three ways to the driver's functions: by linking, by `dlsym` and by `cuGetProcAddress`.

#include "preload/hooks.hpp"

#include <algorithm>
#include <iterator>
#include <string_view>

#include "preload/hooked_functions.hpp"

namespace xferkit::preload {
namespace {

constexpr int latest_known_version = 13000;

template <class... Status>
struct address_query {
  static CUresult run(driver_function<const char*, void**, int, cuuint64_t, Status...> target,
                      const char* name, void** found, int version, cuuint64_t flags,
                      Status... status);
};
using first_query = hook_set<address_query<>>;
using second_query = hook_set<address_query<CUdriverProcAddressQueryResult*>>;

// clang-format off
#undef cuGetProcAddress
#define XFERKIT_HOOKED_FUNCTIONS(X) \
  X(first_query, "cuGetProcAddress", 0, only, cuGetProcAddress, \
    (const char* name, void** found, int version, cuuint64_t flags), (name, found, version, flags)) \
  X(second_query, "cuGetProcAddress", 12000, only, cuGetProcAddress_v2, \
    (const char* name, void** found, int version, cuuint64_t flags, \
     CUdriverProcAddressQueryResult* status), (name, found, version, flags, status)) \
  XFERKIT_SINGLE_COPIES(X) XFERKIT_BATCHES(X) XFERKIT_UNCOUNTED_COPIES(X) \
  XFERKIT_WORK_FUNCTIONS(X) XFERKIT_MEMORY_FUNCTIONS(X)
// clang-format on

/// Which stream a null handle means, where that matters to the hook.
enum class stream_form { only, legacy, per_thread };

using wrap_function = void* (*)(void* found, const char* name);

struct hooked_function {
  std::string_view name;
  int since;
  stream_form form;
  std::string_view symbol;
  wrap_function wrap;
};

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define XFERKIT_ENTRY(hooks, name, since, form, symbol, parameters, arguments) \
  {name, since, stream_form::form, #symbol, hooks::wrap},
constexpr hooked_function hooked_functions[] = {XFERKIT_HOOKED_FUNCTIONS(XFERKIT_ENTRY)};

/// Whether a name or a symbol is that of a copy function which may have a side on the host.
bool may_copy_host_memory(std::string_view name) {
  constexpr std::string_view family = "cuMemcpy";
  constexpr std::string_view within_gpus[] = {"DtoD", "DtoA", "AtoD", "AtoA", "Peer"};
  return name.substr(0, family.size()) == family &&
         std::find(std::begin(within_gpus), std::end(within_gpus), name.substr(family.size(), 4)) ==
             std::end(within_gpus);
}

wrap_function wrapper_of_symbol(std::string_view symbol) {
  for (const hooked_function& each : hooked_functions) {
    if (each.symbol == symbol) return each.wrap;
  }
  return may_copy_host_memory(symbol) ? unknown_hooks::wrap : nullptr;
}

template <class... Status>
CUresult address_query<Status...>::run(
    driver_function<const char*, void**, int, cuuint64_t, Status...> target, const char* name,
    void** found, int version, cuuint64_t flags, Status... status) {
  const CUresult result = target(name, found, version, flags, status...);
  if (result != CUDA_SUCCESS || name == nullptr || found == nullptr || *found == nullptr) {
    return result;
  }
  const auto is_same_as = [&](int other_version, cuuint64_t other_flags) {
    void* other = nullptr;
    return target(name, &other, other_version, other_flags, Status{}...) == CUDA_SUCCESS &&
           other == *found;
  };
  const auto has_form = [&](stream_form form) {
    if (form == stream_form::only) return true;
    const bool per_thread = (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0 &&
                            !is_same_as(version, CU_GET_PROC_ADDRESS_LEGACY_STREAM);
    return per_thread == (form == stream_form::per_thread);
  };

  // A name's later versions come later in the table.
  wrap_function wrap = may_copy_host_memory(name) ? unknown_hooks::wrap : nullptr;
  for (const hooked_function& each : hooked_functions) {
    if (each.name != name || each.since > version || !has_form(each.form)) continue;
    // A later CUDA may give the name to a function with other arguments.
    const bool is_known =
        version <= latest_known_version || is_same_as(latest_known_version, flags);
    wrap = is_known ? each.wrap : unknown_hooks::wrap;
  }
  if (wrap != nullptr) *found = wrap(*found, name);
  return result;
}

}  // namespace

bool is_hooked(const char* symbol) noexcept {
  return wrapper_of_symbol(symbol) != nullptr;
}

void* hook_for_symbol(const char* symbol, void* found) noexcept {
  return found == nullptr ? nullptr : wrapper_of_symbol(symbol)(found, symbol);
}

void lose_sight_of(const char* name) noexcept {
  count_unknown_call(name);
  if (pin_cache* const pins = pin_cache::of_process()) pins->stop();
}

// Each symbol is given by a label, since the headers declare some of them with other parameters.
// NOLINTBEGIN(readability-*, bugprone-macro-parentheses, misc-use-internal-linkage)
#define XFERKIT_DEFINE(hooks, name, since, form, symbol, parameters, arguments)              \
  [[gnu::visibility("default")]] CUresult linked_##symbol parameters asm(#symbol);           \
  CUresult linked_##symbol parameters {                                                      \
    static std::atomic<void*> target{nullptr};                                               \
    return [](auto... given) { return hooks::linked(target, #symbol, given...); } arguments; \
  }
XFERKIT_HOOKED_FUNCTIONS(XFERKIT_DEFINE)
// NOLINTEND(readability-*, bugprone-macro-parentheses, misc-use-internal-linkage)

}  // namespace xferkit::preload
