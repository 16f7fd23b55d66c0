#pragma once

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <tuple>

#include "util/arithmetic.hpp"

namespace xferkit::preload {

struct address_range {
  std::uintptr_t first = 0;
  std::uintptr_t end = 0;

  [[nodiscard]] static address_range of(std::uintptr_t first, std::size_t bytes) {
    return {first, detail::saturating_add(first, bytes)};
  }

  [[nodiscard]] std::size_t bytes() const { return end - first; }
  [[nodiscard]] void* data() const { return reinterpret_cast<void*>(first); }
  [[nodiscard]] bool overlaps(address_range other) const {
    return first < other.end && other.first < end;
  }
  [[nodiscard]] bool contains(address_range other) const {
    return first <= other.first && other.end <= end;
  }
  /// The whole pages that it lies in.
  [[nodiscard]] address_range pages() const {
    static const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    return {detail::round_down(first, page), detail::round_up(end, page)};
  }

  friend bool operator<(address_range a, address_range b) {
    return std::tie(a.first, a.end) < std::tie(b.first, b.end);
  }
};

inline constexpr address_range all_addresses{0, detail::too_large};

}  // namespace xferkit::preload
