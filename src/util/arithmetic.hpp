#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace xferkit::detail {

/// What the saturating operations give on overflow: more than any budget or buffer.
inline constexpr std::size_t too_large = std::numeric_limits<std::size_t>::max();

[[nodiscard]] constexpr std::size_t saturating_add(std::size_t a, std::size_t b) {
  return a > too_large - b ? too_large : a + b;
}

[[nodiscard]] constexpr std::size_t saturating_multiply(std::size_t a, std::size_t b) {
  std::size_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? too_large : product;
}

[[nodiscard]] constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) {
  return value / divisor + (value % divisor == 0 ? 0 : 1);
}

[[nodiscard]] constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return saturating_multiply(divide_up(value, multiple), multiple);
}

[[nodiscard]] constexpr std::size_t round_down(std::size_t value, std::size_t multiple) {
  return value - value % multiple;
}

/// The largest power of two that is at most `value`, or 1.
[[nodiscard]] constexpr std::size_t floor_power_of_two(std::size_t value) {
  std::size_t power = 1;
  while (power <= value / 2) power *= 2;
  return power;
}

[[nodiscard]] constexpr double real(std::size_t value) {
  return static_cast<double>(value);
}

[[nodiscard]] inline std::uintptr_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

}  // namespace xferkit::detail
