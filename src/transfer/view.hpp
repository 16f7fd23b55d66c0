#pragma once

#include <algorithm>
#include <cstddef>

namespace xferkit::detail {

/// A buffer's bytes as one sequence, whether they lie together or in rows with gaps between them.
/// Offsets everywhere in the executor count along that sequence.
struct view {
  std::byte* base = nullptr;
  std::size_t row_bytes = 0;  ///< 0 if there are no gaps.
  std::size_t pitch = 0;

  [[nodiscard]] bool contiguous() const { return row_bytes == 0; }

  /// How far from `base` the byte at `offset` lies.
  [[nodiscard]] std::size_t distance(std::size_t offset) const {
    return contiguous() ? offset : offset / row_bytes * pitch + offset % row_bytes;
  }
  [[nodiscard]] std::byte* at(std::size_t offset) const { return base + distance(offset); }

  /// The length of memory, gaps included, that these bytes span.
  [[nodiscard]] std::size_t extent(std::size_t offset, std::size_t bytes) const {
    return bytes == 0 ? 0 : distance(offset + bytes - 1) + 1 - distance(offset);
  }

  /// Calls `visit(address, bytes_before, bytes)` for each stretch without a gap.
  template <class Visit>
  void for_each_stretch(std::size_t offset, std::size_t bytes, Visit visit) const {
    for (std::size_t done = 0; done < bytes;) {
      const std::size_t length =
          contiguous() ? bytes : std::min(bytes - done, row_bytes - (offset + done) % row_bytes);
      visit(at(offset + done), done, length);
      done += length;
    }
  }
};

}  // namespace xferkit::detail
