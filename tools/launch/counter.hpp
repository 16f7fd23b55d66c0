#pragma once

#include <atomic>
#include <cstdint>

namespace xferkit::launch {

/// What memory that processes share may hold. It starts as zero.
using counter = std::atomic<std::uint64_t>;
static_assert(counter::is_always_lock_free);

struct copy_counters {
  counter count;
  counter bytes;
  counter nanoseconds;
};

}  // namespace xferkit::launch
