#pragma once

#include <cuda.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <string_view>
#include <utility>

#include "preload/counters.hpp"
#include "preload/driver.hpp"

namespace xferkit::preload {

/// The function that the program meant to call.
template <class... Arguments>
struct driver_function {
  CUresult (*address)(Arguments...);
  const char* name;

  CUresult operator()(Arguments... arguments) const { return address(arguments...); }
};

/// Set while this thread is in a hook: a call from there is another tool's, passing the first on.
[[gnu::tls_model("initial-exec")]] inline thread_local bool is_in_hook = false;

/// For a function that cannot be hooked: notes its name, and ends all pinning.
void lose_sight_of(const char* name) noexcept;

/// Hooks that lead to `Call::run`, each with a function of its own. A process may have several with
/// one name, such as the driver's and another tool's.
template <class Call, std::size_t Slots = 6, class Run = decltype(&Call::run)>
class hook_set;

template <class Call, std::size_t Slots, class... Arguments>
class hook_set<Call, Slots, CUresult (*)(driver_function<Arguments...>, Arguments...)> {
 public:
  /// For a symbol that programs link. `target` remembers where it leads.
  static CUresult linked(std::atomic<void*>& target, const char* symbol, Arguments... arguments) {
    if (target == nullptr) target = next_definition_or_load(symbol);
    return target == nullptr ? CUDA_ERROR_NOT_INITIALIZED : call(target, symbol, arguments...);
  }

  /// The hook that stands in for a function.
  static void* wrap(void* found, const char* name) {
    std::unique_lock lock(slots_mutex);
    for (std::size_t i = 0; i < Slots; ++i) {
      void* const hook = hook_at(i, std::make_index_sequence<Slots>());
      if (found == hook || found == slots[i].target) return hook;
      if (slots[i].target != nullptr) continue;
      slots[i].target = found;
      std::string_view(name).copy(slots[i].name.data(), slots[i].name.size() - 1);
      return hook;
    }
    lock.unlock();
    lose_sight_of(name);
    return found;
  }

 private:
  struct slot {
    void* target;
    function_name name;
  };

  // The driver's calls are no cancellation points, so a thread must not end in a hook. No
  // destructor restores the state: that can itself act on an asynchronous cancellation.
  [[gnu::noinline]] static CUresult call(void* target, const char* name, Arguments... arguments) {
    const driver_function<Arguments...> function{
        reinterpret_cast<CUresult (*)(Arguments...)>(target), name};
    if (is_in_hook) return function(arguments...);
    int cancellation = 0;
    ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    is_in_hook = true;
    const CUresult result = Call::run(function, arguments...);
    is_in_hook = false;
    ::pthread_setcancelstate(cancellation, &cancellation);
    return result;
  }

  template <std::size_t Index>
  static CUresult enter(Arguments... arguments) {
    return call(slots[Index].target, slots[Index].name.data(), arguments...);
  }

  template <std::size_t... Indices>
  static void* hook_at(std::size_t index, std::index_sequence<Indices...> /*all*/) {
    static constexpr std::array hooks{&enter<Indices>...};
    return reinterpret_cast<void*>(hooks[index]);
  }

  static inline std::mutex slots_mutex;
  static inline std::array<slot, Slots> slots{};
};

}  // namespace xferkit::preload
