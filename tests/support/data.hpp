#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace xferkit::test {

using word = std::uint32_t;

/// The same varied numbers for the same seed: integers of any value, or fractions from 0 to 1.
template <class T = word>
[[nodiscard]] std::vector<T> seeded(std::size_t count, std::uint64_t seed) {
  std::vector<T> values(count);
  std::uint64_t state = (seed + 1) * 0x9e3779b97f4a7c15U;
  for (T& value : values) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    value = static_cast<T>(state >> 32U);
    if constexpr (std::is_floating_point_v<T>) value *= static_cast<T>(0x1p-32);
  }
  return values;
}

}  // namespace xferkit::test
