#include "memory/pages.hpp"

#include <xferkit/error.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

#include "platform/threads.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

/// Whole huge pages, unless that would waste over an eighth.
std::size_t mapped_size(std::size_t bytes) {
  constexpr std::size_t largest_small_page = 64 * kib;
  const std::size_t whole = round_up(bytes, huge_page_bytes);
  return whole - bytes <= bytes / 8 ? whole : round_up(bytes, largest_small_page);
}

bool is_resident(const std::byte* data) {
  static const auto page_bytes = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  void* const page = const_cast<std::byte*>(data - address_of(data) % page_bytes);
  unsigned char flags = 0;
  return ::mincore(page, 1, &flags) != 0 || (flags & 1) != 0;
}

}  // namespace

std::byte* map_pages(std::size_t bytes) {
  const std::size_t kept = mapped_size(bytes);
  void* mapped = ::mmap(nullptr, saturating_add(kept, huge_page_bytes), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) {
    throw error(errc::out_of_memory, "the system refused " + readable_size(bytes) + " of memory");
  }
  const std::size_t lead = round_up(address_of(mapped), huge_page_bytes) - address_of(mapped);
  std::byte* data = static_cast<std::byte*>(mapped) + lead;
  if (lead != 0) ::munmap(mapped, lead);
  ::munmap(data + kept, huge_page_bytes - lead);
  return data;
}

void ask_for_huge_pages(void* data, std::size_t bytes) {
  if (bytes >= huge_page_bytes) ::madvise(data, mapped_size(bytes), MADV_HUGEPAGE);
}

void keep_from_children(void* data, std::size_t bytes) {
  ::madvise(data, mapped_size(bytes), MADV_DONTFORK);
}

void unmap_pages(void* data, std::size_t bytes) noexcept {
  ::munmap(data, mapped_size(bytes));
}

void touch_pages(std::byte* data, std::size_t bytes, std::size_t threads,
                 const std::vector<int>& cpus) {
  std::atomic<std::size_t> next{0};
  const auto touch = [&] {
    for (std::size_t first = 0; (first = next.fetch_add(huge_page_bytes)) < bytes;) {
      const std::size_t last = std::min(first + huge_page_bytes, bytes);
      for (std::size_t at = first; at < last; at += 4 * kib) data[at] = std::byte{0};
    }
  };
  std::vector<std::thread> helpers;
  try {
    while (helpers.size() + 1 < std::min(threads, bytes / (8 * mib)))
      helpers.push_back(start_thread(cpus, touch));
  } catch (const std::system_error&) {
    // Fewer threads do the same work.
  }
  touch();
  for (std::thread& helper : helpers) helper.join();
}

void drop_pages(std::byte* data, std::size_t bytes) noexcept {
  ::madvise(data, bytes, MADV_DONTNEED);
}

page_state state_of_pages(const std::byte* data, std::size_t bytes) {
  constexpr std::size_t looks = 16;
  std::size_t resident = 0;
  for (std::size_t i = 0; i < looks; ++i)
    resident += is_resident(data + bytes / (2 * looks) * (2 * i + 1)) ? 1 : 0;
  if (2 * resident > looks) return page_state::touched;
  if (bytes < 3 * huge_page_bytes) return page_state::untouched;
  // Where the system gives huge pages, reading one byte maps a whole one.
  const std::byte* const huge = data + huge_page_bytes - address_of(data) % huge_page_bytes;
  static_cast<void>(*static_cast<const volatile std::byte*>(huge));
  return is_resident(huge + huge_page_bytes - 1) ? page_state::untouched_huge
                                                 : page_state::untouched;
}

}  // namespace xferkit::detail
