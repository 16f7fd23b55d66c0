#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <vector>

namespace xferkit::detail {

/// Integers of any type, which the host can read.
struct offset_list {
  const void* data = nullptr;
  std::size_t count = 0;
  std::size_t width = 0;
  bool is_signed = false;
};

struct array_list;

/// Stands for a count that overflows, and for a length that nobody has given.
inline constexpr std::size_t unbounded = std::numeric_limits<std::size_t>::max();

constexpr std::size_t product_of(std::size_t a, std::size_t b) {
  return a != 0 && b > unbounded / a ? unbounded : a * b;
}

/// A stride of `count` elements, in bytes. A negative count has become too large, and stays so.
constexpr std::ptrdiff_t forward_stride(std::size_t count, std::size_t element_size) {
  const std::size_t bytes = product_of(count, element_size);
  return static_cast<std::ptrdiff_t>(bytes < unbounded / 2 ? bytes : unbounded / 2);
}

/// Everything that a user said about a view. Nothing here is checked until it is used.
struct view_spec {
  enum class form { box, rows, list };

  form kind = form::box;
  void* data = nullptr;              ///< Of a box, its first element in the dense order.
  std::size_t capacity = unbounded;  ///< Bytes from `data` on that the view may reach.
  std::size_t count = 0;             ///< Elements.
  std::size_t element_size = 1;
  std::size_t width = 1;  ///< Elements in a row, or at each point of a box.

  std::size_t rank = 0;
  std::vector<std::size_t> extents;     ///< The slowest first.
  std::vector<std::ptrdiff_t> strides;  ///< In bytes, of either sign or 0.
  offset_list indices;
  std::shared_ptr<const array_list> arrays;

  void add_dimension(std::size_t extent, std::ptrdiff_t stride) {
    extents.push_back(extent);
    strides.push_back(stride);
    ++rank;
    count = product_of(count, extent);
  }
};

/// Where the arrays of a `list` were when it was made.
struct array_list {
  std::vector<std::byte*> starts;
  std::vector<std::size_t> offsets{0};  ///< In elements, with one more than `starts`.
  std::vector<view_spec> members;       ///< One for each, if they were given as views.

  void add(const void* start, std::size_t count) {
    starts.push_back(static_cast<std::byte*>(const_cast<void*>(start)));
    offsets.push_back(count > unbounded - offsets.back() ? unbounded : offsets.back() + count);
  }
};

}  // namespace xferkit::detail
