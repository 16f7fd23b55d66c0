#pragma once

#include <cstddef>

namespace xferkit::detail {

using copy_function = void (*)(std::byte* to, const std::byte* from, std::size_t bytes);

void copy_plainly(std::byte* to, const std::byte* from, std::size_t bytes);
/// With stores that bypass the caches, so that the destination is written without being read first.
void copy_streaming(std::byte* to, const std::byte* from, std::size_t bytes);
/// The same, a little slower, and leaving little of the source in the core's caches either.
void copy_streaming_lightly(std::byte* to, const std::byte* from, std::size_t bytes);

/// Whether the CPU can move lines from a core's own caches to the shared one.
[[nodiscard]] bool can_demote();
/// Does so for these bytes, if it can.
void demote(const std::byte* data, std::size_t bytes);

/// Evicts these bytes from the CPU's caches.
void flush_from_caches(const std::byte* data, std::size_t bytes);

}  // namespace xferkit::detail
