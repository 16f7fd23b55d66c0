#pragma once

#include <cstddef>
#include <vector>

namespace xferkit::detail {

inline constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

/// Maps untouched ordinary memory, aligned for huge pages. Throws `errc::out_of_memory`.
[[nodiscard]] std::byte* map_pages(std::size_t bytes);
/// A forked child then lacks the pages, and so cannot make the parent lose them.
void keep_from_children(void* data, std::size_t bytes);
void unmap_pages(void* data, std::size_t bytes) noexcept;

/// For untouched memory from `map_pages`. Best effort.
void ask_for_huge_pages(void* data, std::size_t bytes);

/// Faults the pages in, with up to `threads` threads. The kernel's zeroing is most of the cost of
/// pinning, and CUDA would do it on one thread.
void touch_pages(std::byte* data, std::size_t bytes, std::size_t threads,
                 const std::vector<int>& cpus = {});

/// Gives the pages back to the system, which takes long on one thread. They stay mapped, and are
/// untouched again. Only for memory from `map_pages`, from the start of a page.
void drop_pages(std::byte* data, std::size_t bytes) noexcept;

enum class page_state {
  touched,
  untouched,       ///< Most pages would fault when they are first written.
  untouched_huge,  ///< The same, and the system would give huge pages.
};
/// For any readable ordinary memory. A few pages are looked at, and one byte may be read.
[[nodiscard]] page_state state_of_pages(const std::byte* data, std::size_t bytes);

}  // namespace xferkit::detail
