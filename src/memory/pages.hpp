#pragma once

#include <cstddef>

namespace xferkit::detail {

inline constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

/// Maps untouched ordinary memory, aligned for huge pages. Throws `errc::out_of_memory`.
[[nodiscard]] std::byte* map_pages(std::size_t bytes);
void unmap_pages(void* data, std::size_t bytes) noexcept;

/// For untouched memory from `map_pages`. Best effort.
void ask_for_huge_pages(void* data, std::size_t bytes);

/// Faults the pages in, with up to `threads` threads. The kernel's zeroing is most of the cost of
/// pinning, and CUDA would do it on one thread.
void touch_pages(std::byte* data, std::size_t bytes, std::size_t threads);

}  // namespace xferkit::detail
