#pragma once

// What the hooks of functions other than copies do. They count time for the summary, and keep the
// program from noticing the pins of `--pin`.

#include <algorithm>
#include <cstdint>

#include "preload/analysis.hpp"
#include "preload/concealment.hpp"
#include "preload/driver.hpp"
#include "preload/hook_set.hpp"
#include "preload/pin_cache.hpp"
#include "preload/tally.hpp"
#include "util/process.hpp"

namespace xferkit::preload {

// The driver's functions take only integers and pointers. So a hook that does not look at them can
// pass on those of any function as sixteen words; the surplus is never read.
using word = std::uintptr_t;
template <template <class...> class Call>
using any_arguments = Call<word, word, word, word, word, word, word, word, word, word, word, word,
                           word, word, word, word>;

/// A function that may copy the host's memory, in a way that is not followed.
template <class... Words>
struct unknown_call {
  static CUresult run(driver_function<Words...> target, Words... words) {
    lose_sight_of(target.name);
    return target(words...);
  }
};

/// One that may put any address of the host into a graph.
template <class... Words>
struct graph_edit {
  static CUresult run(driver_function<Words...> target, Words... words) {
    if (pin_cache* const pins = pin_cache::of_process()) pins->stop();
    return target(words...);
  }
};

template <class... Words>
struct kernel_launch {
  static CUresult run(driver_function<Words...> target, Words... words) {
    note_launch();
    pin_cache* const pins = pin_cache::of_process();
    if (pins == nullptr) return target(words...);
    return pins->activity.launch(current_context(), [&] { return target(words...); });
  }
};

template <class... Words>
struct stream_creation {
  static CUresult run(driver_function<Words...> target, Words... words) {
    if (pin_cache* const pins = pin_cache::of_process()) pins->activity.note_new_stream();
    return target(words...);
  }
};

/// From CUDA 13, it may name its context.
template <class... Context>
struct context_wait {
  static CUresult run(driver_function<Context...> target, Context... named) {
    pin_cache* const pins = pin_cache::of_process();
    if (pins == nullptr) return target(named...);
    const std::uint64_t launches = pins->activity.launches();
    const CUresult result = target(named...);
    if (result == CUDA_SUCCESS && ((named == nullptr || named == current_context()) && ...)) {
      unpin_if_still_idle(*pins, launches);
    }
    return result;
  }
};

template <class Call>
CUresult timed(overhead kind, std::size_t bytes, Call call) {
  if (watching_counters() == nullptr) return call();
  const detail::stopwatch clock;
  const CUresult result = call();
  if (result == CUDA_SUCCESS) count_overhead(kind, bytes, clock.seconds());
  return result;
}

/// The driver may choose addresses that a stale pin still holds. So a failure stands only if there
/// was no such pin during the call, whichever thread has unpinned it since.
template <class Call>
CUresult allocate(overhead kind, std::size_t bytes, Call call) {
  pin_cache* const pins = pin_cache::of_process();
  if (pins == nullptr) return timed(kind, bytes, call);
  for (;;) {
    const std::uint64_t ended_before = pins->pins_ended();
    const CUresult result = timed(kind, bytes, call);
    if (result == CUDA_SUCCESS) return result;
    pins->release_stale();
    if (pins->pins_ended() == ended_before) return result;
  }
}

template <overhead Kind, class Address, class... Others>
struct allocation {
  static CUresult run(driver_function<Address*, std::size_t, Others...> target, Address* address,
                      std::size_t bytes, Others... others) {
    return allocate(Kind, bytes, [&] { return target(address, bytes, others...); });
  }
};

struct pitched_allocation {
  static CUresult run(
      driver_function<CUdeviceptr*, std::size_t*, std::size_t, std::size_t, unsigned> target,
      CUdeviceptr* address, std::size_t* pitch, std::size_t width, std::size_t rows,
      unsigned element) {
    return allocate(overhead::allocating, width * rows,
                    [&] { return target(address, pitch, width, rows, element); });
  }
};

template <class Address>
struct deallocation {
  static CUresult run(driver_function<Address> target, Address address) {
    // Freeing null is the usual way to start CUDA.
    if (address == Address{}) return target(address);
    return timed(overhead::freeing, 0, [&] { return target(address); });
  }
};

struct registration {
  static CUresult run(driver_function<void*, std::size_t, unsigned> target, void* data,
                      std::size_t bytes, unsigned flags) {
    const kept_unpinned kept(address_range::of(detail::address_of(data), bytes));
    return timed(overhead::pinning, bytes, [&] { return target(data, bytes, flags); });
  }
};

struct unregistration {
  static CUresult run(driver_function<void*> target, void* data) {
    const shown_address shown(detail::address_of(data));
    return timed(overhead::freeing, 0, [&] { return target(shown.as<void*>()); });
  }
};

/// A question about an address, which is the second argument.
template <class Answer, class Address, class... Others>
struct host_query {
  static CUresult run(driver_function<Answer*, Address, Others...> target, Answer* answer,
                      Address address, Others... others) {
    const shown_address shown{std::uintptr_t(address)};
    return target(answer, shown.as<Address>(), others...);
  }
};

/// One in which it is the third.
template <class First, class Second>
struct pointer_query {
  static CUresult run(driver_function<First, Second, CUdeviceptr> target, First first,
                      Second second, CUdeviceptr address) {
    const shown_address shown(address);
    return target(first, second, shown.as<CUdeviceptr>());
  }
};

struct attributes_query {
  static CUresult run(driver_function<unsigned, CUpointer_attribute*, void**, CUdeviceptr> target,
                      unsigned count, CUpointer_attribute* names, void** values,
                      CUdeviceptr address) {
    const shown_address shown(address);
    const CUresult result = target(count, names, values, shown.as<CUdeviceptr>());
    for (unsigned i = 0; i < count && result == CUDA_SUCCESS; ++i) {
      if (names[i] == CU_POINTER_ATTRIBUTE_HOST_POINTER ||
          names[i] == CU_POINTER_ATTRIBUTE_DEVICE_POINTER) {
        shown.correct(values[i]);
      }
    }
    return result;
  }
};

}  // namespace xferkit::preload
