#pragma once

#include <cstddef>

namespace xferkit::detail {

/// `memcpy` with stores that bypass the cache, for a destination too large to stay there: the
/// memory is then written without being read first.
void copy_streaming(std::byte* to, const std::byte* from, std::size_t bytes);

/// Evicts these bytes from the CPU's caches.
void flush_from_caches(const std::byte* data, std::size_t bytes);

}  // namespace xferkit::detail
