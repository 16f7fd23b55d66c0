#include "job/memory_order.hpp"

#include <algorithm>

#include "transfer/profile.hpp"

namespace xferkit::detail {
namespace {

// A stride of 0, which repeats a source, wraps around and comes last.
bool is_faster(const axis& a, const axis& b) {
  return length_of(a.stride) - 1 < length_of(b.stride) - 1;
}

bool has_unsorted_axes(const strided_box& box) {
  return box.run < shortest_mapped_stretch &&
         !std::is_sorted(box.axes.begin(), box.axes.end(), is_faster);
}

/// The largest box of at most `bytes` that starts at `offset`, and continues the sequence.
located_view box_from(const strided_box& box, std::size_t offset, std::size_t bytes) {
  if (box.axes.empty()) return {view(box.at(offset)), bytes};
  std::size_t size = std::min(box.run - offset % box.run, bytes);
  strided_box part{box.at(offset), size};
  std::size_t full = box.run;
  for (const axis* each = box.axes.begin(); each != box.axes.end() && size == full; ++each) {
    const std::size_t count = std::min(each->extent - offset / size % each->extent, bytes / size);
    part.extend({count, each->stride});
    full *= each->extent;
    size *= count;
  }
  return {view(part), size};
}

}  // namespace

bool is_out_of_order(const located_view& host) {
  if (!is_on_host(host.memory)) return false;
  if (!host.pieces) return has_unsorted_axes(host.data.box());
  constexpr std::size_t worth_a_launch = 16 * kib;
  const std::vector<strided_box>& members = host.pieces->boxes;
  return host.bytes >= members.size() * worth_a_launch &&
         std::any_of(members.begin(), members.end(), has_unsorted_axes);
}

strided_box sorted_box(const strided_box& box) {
  strided_box unsorted = box.rising();
  std::stable_sort(unsorted.axes.begin(), unsorted.axes.end(), is_faster);
  strided_box sorted{unsorted.base, box.run};
  for (const axis& each : unsorted.axes) sorted.extend(each);
  return sorted;
}

std::vector<copy_leg> legs_in_memory_order(const view& host, std::size_t offset, std::size_t bytes,
                                           std::byte* window) {
  std::vector<copy_leg> legs;
  for (std::size_t done = 0; done < bytes; done += legs.back().bytes) {
    const std::size_t at = offset + done;
    copy_leg& leg = legs.emplace_back();
    if (const piece_table* const pieces = host.pieces()) {
      const std::size_t member = pieces->piece_at(at);
      leg.from = box_from(pieces->view_of(member).box(), at - pieces->offset_of(member),
                          std::min(bytes - done, pieces->offset_of(member + 1) - at));
    } else {
      leg.from = box_from(host.box(), at, bytes - done);
    }
    leg.bytes = leg.from.bytes;
    leg.to = {view(window + done), leg.bytes, memory_kind::device};
    put_in_memory_order(leg, true);
  }
  return legs;
}

}  // namespace xferkit::detail
