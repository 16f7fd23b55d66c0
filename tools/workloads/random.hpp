#pragma once

#include <cstddef>
#include <cstdint>

namespace xferkit::workloads {

// Each value depends only on its seed and index, so threads fill an array in any order, and a
// check can recompute what a run has overwritten.

/// Element `index` of the SplitMix64 sequence.
constexpr std::uint64_t random_bits(std::uint64_t seed, std::size_t index) {
  std::uint64_t bits = seed + (index + 1) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

/// A function from an index to an integer, uniform over the whole type.
template <class Integer>
constexpr auto random_integers(std::uint64_t seed) {
  return [seed](std::size_t index) { return static_cast<Integer>(random_bits(seed, index)); };
}

/// A function from an index to a float, uniform in [0, 1).
constexpr auto random_floats(std::uint64_t seed) {
  return [seed](std::size_t index) {
    return static_cast<float>(static_cast<int>(random_bits(seed, index) >> 40U)) * 0x1p-24F;
  };
}

}  // namespace xferkit::workloads
