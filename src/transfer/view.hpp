#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

#include "platform/host_copy.hpp"

namespace xferkit::detail {

/// Memory seen as one dense sequence of bytes, whether they lie together or in rows with gaps
/// between them. Offsets everywhere in the engine count along that sequence.
class view {
 public:
  struct rows {
    std::size_t bytes;
    std::size_t pitch;
  };

  view() = default;
  explicit view(std::byte* base) : base_(base) {}
  view(std::byte* base, rows shape) : base_(base) {
    if (shape.bytes != shape.pitch && shape.bytes != 0) rows_ = shape;
  }

  [[nodiscard]] std::byte* base() const { return base_; }
  /// Nothing if the bytes lie together.
  [[nodiscard]] const std::optional<rows>& gaps() const { return rows_; }
  /// The same shape in other memory.
  [[nodiscard]] view moved_to(std::byte* base) const {
    view moved = *this;
    moved.base_ = base;
    return moved;
  }

  /// How far from the base the byte at `offset` lies.
  [[nodiscard]] std::size_t distance(std::size_t offset) const {
    return rows_ ? offset / rows_->bytes * rows_->pitch + offset % rows_->bytes : offset;
  }
  [[nodiscard]] std::byte* at(std::size_t offset) const { return base_ + distance(offset); }

  /// The length of memory, gaps included, that these bytes span.
  [[nodiscard]] std::size_t extent(std::size_t offset, std::size_t bytes) const {
    return bytes == 0 ? 0 : distance(offset + bytes - 1) + 1 - distance(offset);
  }

  /// Calls `visit(address, bytes_before, bytes)` for each stretch without a gap.
  template <class Visit>
  void for_each_stretch(std::size_t offset, std::size_t bytes, Visit visit) const {
    for (std::size_t done = 0; done < bytes;) {
      const std::size_t length =
          rows_ ? std::min(bytes - done, rows_->bytes - (offset + done) % rows_->bytes) : bytes;
      visit(at(offset + done), done, length);
      done += length;
    }
  }

  /// Copies a range of the sequence to dense memory.
  void read(std::size_t offset, std::size_t bytes, std::byte* to,
            copy_function copy = copy_plainly) const {
    for_each_stretch(offset, bytes,
                     [=](const std::byte* from, std::size_t done, std::size_t count) {
                       copy(to + done, from, count);
                     });
  }
  /// Fills a range of the sequence from dense memory.
  void write(std::size_t offset, std::size_t bytes, const std::byte* from,
             copy_function copy = copy_plainly) const {
    for_each_stretch(offset, bytes, [=](std::byte* to, std::size_t done, std::size_t count) {
      copy(to, from + done, count);
    });
  }

 private:
  std::byte* base_ = nullptr;
  std::optional<rows> rows_;
};

}  // namespace xferkit::detail
