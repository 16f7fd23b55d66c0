#include "transfer/view.hpp"

#include <cstring>

namespace xferkit::detail {
namespace {

constexpr std::size_t cache_line_bytes = 64;
constexpr std::size_t page_bytes = 4096;

/// Rows of `Bytes` or more, but not twice that, take a move or two that overlap instead of a call.
template <bool Writes, std::size_t Bytes>
void exchange_short_rows(std::byte* first, view::rows group, std::byte* dense) {
  const std::size_t ahead = (length_of(group.pitch) < 32 ? 256 : 32) * group.pitch;
  const std::size_t bytes = Bytes == 1 ? 1 : group.bytes;
  const std::size_t tail = bytes - Bytes;
  for (std::size_t i = 0; i < group.count; ++i, dense += bytes) {
    std::byte* const row = moved_by(first, i * group.pitch);
    __builtin_prefetch(reinterpret_cast<const void*>(address_of(row) + ahead), Writes ? 1 : 0);
    std::byte* const to = Writes ? row : dense;
    const std::byte* const from = Writes ? dense : row;
    std::memcpy(to, from, Bytes);
    if (tail != 0) std::memcpy(to + tail, from + tail, Bytes);
  }
}

template <bool Writes>
void exchange_rows(std::byte* first, view::rows group, std::byte* dense, copy_function copy) {
  if (group.bytes == 0) return;  // An empty array of a list may be null.
  if (group.bytes < 2) return exchange_short_rows<Writes, 1>(first, group, dense);
  if (group.bytes < 4) return exchange_short_rows<Writes, 2>(first, group, dense);
  if (group.bytes < 8) return exchange_short_rows<Writes, 4>(first, group, dense);
  if (group.bytes < 16) return exchange_short_rows<Writes, 8>(first, group, dense);
  if (group.bytes < 32) return exchange_short_rows<Writes, 16>(first, group, dense);
  if (group.bytes < 64) return exchange_short_rows<Writes, 32>(first, group, dense);
  for (std::size_t i = 0; i < group.count; ++i, dense += group.bytes) {
    std::byte* const row = moved_by(first, i * group.pitch);
    copy(Writes ? row : dense, Writes ? dense : row, group.bytes);
  }
}

/// No prefetcher can guess where the next piece starts. Once inside a long one, it finds its way.
void fetch_start(const piece_table& pieces, std::size_t piece) {
  if (piece >= pieces.count()) return;
  const std::size_t bytes = std::min(pieces.size_of(piece), 16 * cache_line_bytes);
  for (std::size_t at = 0; at < bytes; at += cache_line_bytes) {
    __builtin_prefetch(pieces.start_of(piece) + at, 0, 2);
  }
}

}  // namespace

std::size_t piece_table::piece_at(std::size_t offset) const {
  if (uniform) return std::min(offset / unit, count() - 1);
  const std::vector<std::size_t>& offsets = arrays->offsets;
  const auto after = std::upper_bound(offsets.begin(), offsets.end() - 1, offset / unit);
  return static_cast<std::size_t>(after - offsets.begin()) - 1;
}

view::rows view::rows_at(std::size_t offset) const {
  if (pieces_ != nullptr) {
    const std::size_t piece = pieces_->piece_at(offset);
    const std::size_t left = pieces_->offset_of(piece + 1) - offset;
    rows found = pieces_->view_of(piece).rows_at(offset - pieces_->offset_of(piece));
    found.bytes = std::min(found.bytes, left);
    if (found.count > 1) found.count = std::min(found.count, left / found.bytes);
    return found;
  }
  if (box_.axes.empty()) return {too_large, 0, 1};
  if (const std::size_t into = offset % box_.run) return {box_.run - into, 0, 1};
  const axis& first = box_.axes[0];
  return {box_.run, first.stride,
          box_.axes.size() == 1 ? too_large : first.extent - offset / box_.run % first.extent};
}

std::size_t view::span(std::size_t bytes) const {
  std::size_t length = box_.axes.empty() ? bytes : box_.run;
  for (const axis& each : box_.axes) length += (each.extent - 1) * length_of(each.stride);
  return length;
}

std::size_t view::stretch_bytes() const {
  if (pieces_ == nullptr) return box_.axes.empty() ? 0 : box_.run;
  return divide_up(pieces_->offset_of(pieces_->count()),
                   std::max(pieces_->count(), pieces_->stretches));
}

template <bool Writes>
void view::exchange(std::size_t offset, std::size_t bytes, std::byte* dense,
                    copy_function copy) const {
  if (bytes == 0) return;
  std::size_t upcoming = 0;
  const bool fetches = pieces_ != nullptr && pieces_->boxes.empty();
  if (fetches) {
    constexpr std::size_t most_ahead = 16;
    upcoming =
        pieces_->piece_at(offset) + std::clamp<std::size_t>(2048 / stretch_bytes(), 1, most_ahead);
  }
  for_each_group(offset, bytes, [&](std::byte* first, std::size_t done, const rows& group) {
    if (fetches) fetch_start(*pieces_, upcoming++);
    exchange_rows<Writes>(first, group, dense + done, copy);
  });
}

void view::read(std::size_t offset, std::size_t bytes, std::byte* to, copy_function copy) const {
  if (copy == copy_plainly || is_dense() || stretch_bytes() >= page_bytes)
    return exchange<false>(offset, bytes, to, copy);
  // Streaming pays only for long stretches, so short ones are collected in the first-level cache.
  alignas(cache_line_bytes) std::byte collected[4 * page_bytes];
  for (std::size_t done = 0; done < bytes; done += sizeof collected) {
    const std::size_t count = std::min(sizeof collected, bytes - done);
    exchange<false>(offset + done, count, collected, copy_plainly);
    copy(to + done, collected, count);
  }
}

void view::write(std::size_t offset, std::size_t bytes, const std::byte* from,
                 copy_function copy) const {
  exchange<true>(offset, bytes, const_cast<std::byte*>(from), copy);
}

void view::write(std::size_t offset, std::size_t bytes, const view& from,
                 std::size_t from_offset) const {
  if (from.is_dense()) return write(offset, bytes, from.at(from_offset));
  if (is_dense()) return from.read(from_offset, bytes, at(offset));
  std::byte between[page_bytes];
  for (std::size_t done = 0; done < bytes; done += sizeof between) {
    const std::size_t count = std::min(sizeof between, bytes - done);
    from.read(from_offset + done, count, between);
    write(offset + done, count, between);
  }
}

}  // namespace xferkit::detail
