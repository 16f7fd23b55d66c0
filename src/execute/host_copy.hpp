#pragma once

#include <cstddef>

namespace xferkit::detail {

/// `memcpy` with stores that bypass the cache, for a destination too large to stay there: the
/// memory is then written without being read first.
void copy_streaming(std::byte* to, const std::byte* from, std::size_t bytes);

/// Whether the CPU can move lines from a core's own caches to the shared one.
[[nodiscard]] bool can_demote();
/// Does so for these bytes, if it can.
void demote(const std::byte* data, std::size_t bytes);

/// A first guess, for staging `bytes` in all of which `busier_way` go one way: the threads must
/// have time to spare, which they do if there are many and the traffic is short or goes mostly one
/// way.
[[nodiscard]] bool is_demoting_worthwhile(std::size_t bytes, std::size_t busier_way,
                                          std::size_t threads);

/// Evicts these bytes from the CPU's caches.
void flush_from_caches(const std::byte* data, std::size_t bytes);

}  // namespace xferkit::detail
