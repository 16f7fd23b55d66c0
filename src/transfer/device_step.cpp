#include "transfer/device_step.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "memory/pinning.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

/// Queues the start of what is left of a copy, and returns its length. CUDA takes a copy for pinned
/// if its first byte is, and then fails if it leaves the pinned range.
std::size_t queue_by_engine(const backend& device, queue on, const copy_side& to,
                            const copy_side& from, std::size_t done, std::size_t left) {
  std::byte* const target = to.data.at(to.offset + done);
  std::byte* const source = from.data.at(from.offset + done);
  view::rows written = to.data.rows_at(to.offset + done);
  view::rows read = from.data.rows_at(from.offset + done);
  std::size_t bytes = std::min({left, written.bytes, read.bytes});
  bool partly_pinned = false;
  for (const std::byte* side : {to.pageable ? target : nullptr, from.pageable ? source : nullptr}) {
    const std::size_t pinned = side != nullptr ? device.memory->probe(side).pinned_ahead : 0;
    if (pinned != 0) bytes = std::min(bytes, pinned);
    partly_pinned = partly_pinned || pinned != 0;
  }
  // A long stretch is as good as rows of any length.
  for (view::rows* side : {&written, &read}) {
    if (side->bytes != bytes) *side = {bytes, bytes, side->bytes / bytes};
  }
  const std::size_t count = std::min({left / bytes, written.count, read.count});
  // Copy engines take no pitch that is 0 or leads backwards.
  if (count == 1 || partly_pinned || std::min(written.pitch, read.pitch) < bytes ||
      std::max(written.pitch, read.pitch) > std::size_t{std::numeric_limits<int>::max()}) {
    device.queues->copy(on, target, source, bytes);
    return bytes;
  }
  device.queues->copy_rows(on, {target, written.pitch}, {source, read.pitch}, bytes, count);
  return bytes * count;
}

void queue_by_pieces(const backend& device, queue on, const copy_side& to, const copy_side& from,
                     std::size_t bytes) {
  constexpr std::size_t longest_share = 32 * kib;
  constexpr std::size_t worth_an_engine = 1 * mib;
  std::vector<piece_copy> batch;
  const auto flush = [&] {
    if (!batch.empty()) device.queues->copy_pieces(on, batch.data(), batch.size());
    batch.clear();
  };
  const auto add = [&](std::byte* target, const std::byte* source, std::size_t length) {
    if (length >= worth_an_engine) return device.queues->copy(on, target, source, length);
    for (std::size_t at = 0; at < length; at += longest_share) {
      batch.push_back({target + at, source + at, std::min(longest_share, length - at)});
      if (batch.size() == most_piece_copies) flush();
    }
  };
  from.data.for_each_stretch(from.offset, bytes, [&](std::byte* source, auto done, auto length) {
    to.data.for_each_stretch(to.offset + done, length, [&](std::byte* target, auto at, auto count) {
      add(target, source + at, count);
    });
  });
  flush();
}

}  // namespace

void queue_view_copy(const backend& device, queue on, const copy_side& to, const copy_side& from,
                     std::size_t bytes, bool by_kernel) {
  if (!by_kernel) {
    for (std::size_t done = 0; done < bytes;) {
      const auto steady =
          to.pageable || from.pageable ? hold_pins_steady() : std::shared_lock<std::shared_mutex>();
      done += queue_by_engine(device, on, to, from, done, bytes - done);
    }
  } else if (to.data.pieces() != nullptr || from.data.pieces() != nullptr) {
    queue_by_pieces(device, on, to, from, bytes);
  } else {
    device.queues->copy_box(on, {to.data.box(), to.offset}, {from.data.box(), from.offset}, bytes);
  }
}

}  // namespace xferkit::detail
