#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace xferkit::detail {

/// Strides and distances are unsigned, and wrap around: one that leads backwards is the two's
/// complement of its length.
[[nodiscard]] constexpr std::size_t length_of(std::size_t stride) {
  return static_cast<std::ptrdiff_t>(stride) < 0 ? 0 - stride : stride;
}

[[nodiscard]] inline std::byte* moved_by(std::byte* from, std::size_t distance) {
  return from + static_cast<std::ptrdiff_t>(distance);
}

struct axis {
  std::size_t extent = 1;
  std::size_t stride = 0;
};

/// Any number of axes. The usual few need no allocation.
class axis_list {
 public:
  /// Each axis that counts has at least two elements, so no byte count allows more.
  static constexpr std::size_t most = 64;

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] axis* begin() { return many_.empty() ? few_.data() : many_.data(); }
  [[nodiscard]] const axis* begin() const { return many_.empty() ? few_.data() : many_.data(); }
  [[nodiscard]] axis* end() { return begin() + size_; }
  [[nodiscard]] const axis* end() const { return begin() + size_; }
  [[nodiscard]] const axis& operator[](std::size_t index) const { return begin()[index]; }
  [[nodiscard]] axis& back() { return begin()[size_ - 1]; }

  void push_back(axis added) {
    if (size_ == few_.size()) many_.assign(few_.begin(), few_.end());
    size_ < few_.size() ? void(few_[size_] = added) : many_.push_back(added);
    ++size_;
  }

 private:
  std::size_t size_ = 0;
  std::array<axis, 6> few_;
  std::vector<axis> many_;
};

/// Equally long runs of bytes on a grid, seen as one dense sequence. Without axes it is one endless
/// run.
struct strided_box {
  std::byte* base = nullptr;
  std::size_t run = 0;
  axis_list axes;  ///< The fastest first. The last one's extent is not needed to find a byte.

  /// Adds a slower axis, or lengthens the slowest one or the run if it continues that.
  void extend(axis slower) {
    if (slower.extent == 1) return;
    std::size_t& inner = axes.empty() ? run : axes.back().extent;
    if (slower.stride == inner * (axes.empty() ? 1 : axes.back().stride)) {
      inner *= slower.extent;
    } else {
      axes.push_back(slower);
    }
  }

  /// For a box with axes, whose last extent is known.
  [[nodiscard]] std::size_t bytes() const {
    std::size_t count = run;
    for (const axis& each : axes) count *= each.extent;
    return count;
  }

  /// How far from the base the byte at `offset` lies.
  [[nodiscard]] std::size_t distance(std::size_t offset) const {
    if (axes.empty()) return offset;
    std::size_t index = offset / run;
    std::size_t bytes = offset % run;
    for (const axis* each = axes.begin(); each + 1 != axes.end(); ++each) {
      bytes += index % each->extent * each->stride;
      index /= each->extent;
    }
    return bytes + index * axes[axes.size() - 1].stride;
  }
  [[nodiscard]] std::byte* at(std::size_t offset) const { return moved_by(base, distance(offset)); }

  /// The same bytes in another order: from the lowest on, with no stride that leads backwards.
  [[nodiscard]] strided_box rising() const {
    strided_box turned = *this;
    for (axis& each : turned.axes) {
      if (length_of(each.stride) != each.stride)
        turned.base = moved_by(turned.base, (each.extent - 1) * each.stride);
      each.stride = length_of(each.stride);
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
