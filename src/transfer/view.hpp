#pragma once

#include <xferkit/detail/view_spec.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "device/strided_box.hpp"
#include "platform/host_copy.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {

class view;

/// Pieces of memory anywhere, one after another.
struct piece_table {
  std::shared_ptr<const array_list> arrays;
  std::size_t unit = 1;    ///< The bytes that the arrays' offsets count in, or those of each piece.
  bool uniform = false;    ///< Each piece is one unit long, and there are no offsets.
  std::uintptr_t low = 0;  ///< No piece reaches beyond these addresses.
  std::uintptr_t high = 0;
  std::vector<strided_box> boxes = {};  ///< One for each piece, if any has gaps.
  std::size_t stretches = 0;            ///< In all of those.

  [[nodiscard]] std::size_t count() const { return arrays->starts.size(); }
  [[nodiscard]] std::byte* start_of(std::size_t piece) const { return arrays->starts[piece]; }
  [[nodiscard]] std::size_t offset_of(std::size_t piece) const {
    return (uniform ? piece : arrays->offsets[piece]) * unit;
  }
  [[nodiscard]] std::size_t size_of(std::size_t piece) const {
    return offset_of(piece + 1) - offset_of(piece);
  }
  [[nodiscard]] std::size_t piece_at(std::size_t offset) const;
  [[nodiscard]] view view_of(std::size_t piece) const;
};

/// Memory seen as one dense sequence of bytes, whether they lie together, on a grid, or in pieces.
/// Offsets everywhere in the engine count along that sequence.
class view {
 public:
  /// Equally long stretches, a fixed distance apart.
  struct rows {
    std::size_t bytes;
    std::size_t pitch;
    std::size_t count = too_large;
  };

  view() = default;
  explicit view(std::byte* base) { box_.base = base; }
  view(std::byte* base, rows shape) : view(base) {
    if (shape.bytes == shape.pitch || shape.bytes == 0) return;
    box_.run = shape.bytes;
    box_.axes.push_back({shape.count, shape.pitch});
  }
  explicit view(strided_box box) : box_(std::move(box)) {}
  /// The table must outlive the view.
  explicit view(const piece_table& pieces) : pieces_(&pieces) {}

  [[nodiscard]] bool is_dense() const { return box_.axes.empty() && pieces_ == nullptr; }
  /// Null unless it is in pieces. If it is, it has no box and no base.
  [[nodiscard]] const piece_table* pieces() const { return pieces_; }
  [[nodiscard]] const strided_box& box() const { return box_; }
  [[nodiscard]] std::byte* base() const { return box_.base; }
  /// The same box in other memory.
  [[nodiscard]] view moved_to(std::byte* base) const {
    view moved = *this;
    moved.box_.base = base;
    return moved;
  }

  /// How far from the base the byte at `offset` lies.
  [[nodiscard]] std::size_t distance(std::size_t offset) const { return box_.distance(offset); }
  [[nodiscard]] std::byte* at(std::size_t offset) const {
    if (pieces_ == nullptr) return box_.at(offset);
    const std::size_t piece = pieces_->piece_at(offset);
    return pieces_->view_of(piece).at(offset - pieces_->offset_of(piece));
  }
  /// The length of memory, gaps included, that these bytes span if their addresses rise.
  [[nodiscard]] std::size_t extent(std::size_t offset, std::size_t bytes) const {
    return bytes == 0 ? 0 : address_of(at(offset + bytes - 1)) + 1 - address_of(at(offset));
  }
  /// The length of memory from the lowest byte of a whole box of `bytes` to its highest.
  [[nodiscard]] std::size_t span(std::size_t bytes) const;
  /// What lies regularly from `offset` on: whole rows of a box, or else the rest of one stretch.
  [[nodiscard]] rows rows_at(std::size_t offset) const;
  /// The mean length of a stretch, or 0 if the bytes lie together.
  [[nodiscard]] std::size_t stretch_bytes() const;

  /// Calls `visit(address, bytes_before, bytes)` for each stretch without a gap.
  template <class Visit>
  void for_each_stretch(std::size_t offset, std::size_t bytes, Visit visit) const {
    for_each_group(offset, bytes, [&](std::byte* first, std::size_t done, const rows& group) {
      for (std::size_t i = 0; i < group.count; ++i) {
        visit(moved_by(first, i * group.pitch), done + i * group.bytes, group.bytes);
      }
    });
  }

  /// Copies a range of the sequence to dense memory.
  void read(std::size_t offset, std::size_t bytes, std::byte* to,
            copy_function copy = copy_plainly) const;
  /// Fills a range of the sequence from dense memory.
  void write(std::size_t offset, std::size_t bytes, const std::byte* from,
             copy_function copy = copy_plainly) const;
  /// Fills a range of the sequence from a range of another.
  void write(std::size_t offset, std::size_t bytes, const view& from,
             std::size_t from_offset) const;
  void write(std::size_t offset, std::size_t bytes, const view& from) const {
    write(offset, bytes, from, offset);
  }

 private:
  /// Calls `visit(address, bytes_before, rows)` until the range is covered.
  template <class Visit>
  void for_each_group(std::size_t offset, std::size_t bytes, Visit visit) const {
    if (pieces_ == nullptr) return for_each_group_of(box_, offset, 0, bytes, visit);
    std::size_t piece = bytes != 0 ? pieces_->piece_at(offset) : 0;
    for (std::size_t done = 0; done < bytes; ++piece) {
      const std::size_t into = offset + done - pieces_->offset_of(piece);
      const std::size_t count = std::min(pieces_->size_of(piece) - into, bytes - done);
      pieces_->boxes.empty()
          ? visit(pieces_->start_of(piece) + into, done, rows{count, 0, 1})
          : for_each_group_of(pieces_->boxes[piece], into, done, done + count, visit);
      done += count;
    }
  }
  /// The same for one box, whose byte at `offset` has `done` before it. It divides only at first.
  template <class Visit>
  static void for_each_group_of(const strided_box& box, std::size_t offset, std::size_t done,
                                std::size_t end, Visit& visit) {
    if (done == end) return;
    if (box.axes.empty()) return visit(box.base + offset, done, rows{end - done, 0, 1});
    const axis* const axes = box.axes.begin();
    const std::size_t last = box.axes.size() - 1;
    std::size_t indices[axis_list::most];
    std::size_t into = offset % box.run;
    std::byte* row = box.at(offset - into);
    for (std::size_t i = 0, index = offset / box.run; i <= last; ++i) {
      indices[i] = i == last ? index : index % axes[i].extent;
      if (i != last) index /= axes[i].extent;
    }
    while (done < end) {
      rows group{std::min(box.run - into, end - done), axes[0].stride, 1};
      if (group.bytes == box.run) {
        group.count = axes[0].extent - indices[0];
        if (last == 0 || group.count * box.run > end - done) group.count = (end - done) / box.run;
      }
      visit(row + std::exchange(into, 0), done, group);
      done += group.bytes * group.count;
      std::size_t step = group.count * axes[0].stride;
      indices[0] += group.count;
      for (std::size_t i = 0; i < last && indices[i] == axes[i].extent; ++indices[++i]) {
        step += axes[i + 1].stride - std::exchange(indices[i], 0) * axes[i].stride;
      }
      if (done < end) row = moved_by(row, step);
    }
  }
  template <bool Writes>
  void exchange(std::size_t offset, std::size_t bytes, std::byte* dense, copy_function copy) const;

  strided_box box_;
  const piece_table* pieces_ = nullptr;
};

inline view piece_table::view_of(std::size_t piece) const {
  return boxes.empty() ? view(start_of(piece)) : view(boxes[piece]);
}

}  // namespace xferkit::detail
