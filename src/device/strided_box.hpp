#pragma once

#include <xferkit/chunk.hpp>

#include <cstddef>

namespace xferkit::detail {

/// Strides and distances are unsigned, and wrap around: one that leads backwards is the two's
/// complement of its length.
[[nodiscard]] constexpr std::size_t length_of(std::size_t stride) {
  return static_cast<std::ptrdiff_t>(stride) < 0 ? 0 - stride : stride;
}

[[nodiscard]] XFERKIT_DETAIL_HOST_DEVICE inline std::byte* moved_by(std::byte* from,
                                                                    std::size_t distance) {
  return from + static_cast<std::ptrdiff_t>(distance);
}

/// Equally long runs of bytes on a grid, seen as one dense sequence. Without dimensions it is one
/// endless run.
struct strided_box {
  static constexpr std::size_t most_dimensions = 4;

  std::byte* base = nullptr;
  std::size_t run = 0;
  std::size_t rank = 0;
  std::size_t extents[most_dimensions] = {};  ///< The fastest first. The last one is not looked at.
  std::size_t strides[most_dimensions] = {};

  /// How far from the base the byte at `offset` lies. Narrow numbers divide faster on a GPU.
  template <class Number = std::size_t>
  [[nodiscard]] XFERKIT_DETAIL_HOST_DEVICE std::size_t distance(Number offset) const {
    if (rank == 0) return offset;
    Number index = offset / static_cast<Number>(run);
    std::size_t bytes = offset - index * run;
    for (std::size_t i = 0; i + 1 < rank; ++i) {
      const Number outer = index / static_cast<Number>(extents[i]);
      bytes += (index - outer * extents[i]) * strides[i];
      index = outer;
    }
    return bytes + index * strides[rank - 1];
  }
  template <class Number = std::size_t>
  [[nodiscard]] XFERKIT_DETAIL_HOST_DEVICE std::byte* at(Number offset) const {
    return moved_by(base, distance(offset));
  }

  /// The same bytes in another order: from the lowest on, with no stride that leads backwards.
  [[nodiscard]] strided_box rising() const {
    strided_box turned = *this;
    for (std::size_t i = 0; i < rank; ++i) {
      turned.strides[i] = length_of(strides[i]);
      if (turned.strides[i] != strides[i])
        turned.base = moved_by(turned.base, (extents[i] - 1) * strides[i]);
    }
    return turned;
  }
};

/// A box, from a byte of its sequence on.
struct box_position {
  strided_box box;
  std::size_t offset = 0;
};

}  // namespace xferkit::detail
