#include "transfer/request.hpp"

#include <algorithm>
#include <utility>

#include "memory/pinning.hpp"
#include "transfer/profile.hpp"

namespace xferkit::detail {
namespace {

bool is_mixed(const located_view& side) {
  return side.pieces && side.memory == memory_kind::device && !side.reachable;
}

bool needs_a_leg_each(const located_view& side) {
  if (!side.pieces || side.pieces->boxes.empty()) return is_mixed(side);
  // Threads take small boxes in the order given. The device could take large pinned ones alone.
  const bool suits_threads =
      side.memory == memory_kind::pageable ||
      (side.memory == memory_kind::pinned && side.bytes < host_profile().least_shared_bytes);
  return !suits_threads || side.pieces->stretches > side.pieces->count() * stretches_worth_a_leg;
}

/// The member of a list that holds the byte at `offset`, which then counts from that member's
/// start. `bytes` is cut off at its end.
located_view member_at(const located_view& side, std::size_t& offset, std::size_t& bytes,
                       device_memory& memory) {
  if (!side.pieces || side.pieces->uniform) return side;
  const std::size_t piece = side.pieces->piece_at(offset);
  offset -= side.pieces->offset_of(piece);
  located_view member{side.pieces->view_of(piece), side.pieces->size_of(piece), side.memory,
                      side.reachable};
  bytes = std::min(bytes, member.bytes - offset);
  if (is_mixed(side)) {
    const std::byte* const lowest = member.data.box().rising().base;
    const address_facts facts = locate_bytes(memory, lowest, member.data.span(member.bytes));
    member.memory = facts.kind;
    member.reachable = facts.on_device == lowest;
  }
  return member;
}

/// An axis that both sides of a copy have.
struct joint_axis {
  std::size_t extent;
  std::array<std::size_t, 2> strides;
};

/// Cuts the axes of two boxes, bytes included, until they match. Empty if they never do, as rows of
/// 2 and rows of 3.
std::vector<joint_axis> join_axes(const std::array<strided_box, 2>& boxes, std::size_t bytes) {
  std::array<axis, 2> rest;
  std::array<std::size_t, 2> next{};
  for (const int i : {0, 1}) rest[i] = {boxes[i].axes.empty() ? bytes : boxes[i].run, 1};
  std::vector<joint_axis> joined;
  for (std::size_t covered = 1; covered < bytes;) {
    for (const int i : {0, 1}) {
      while (rest[i].extent == 1) rest[i] = boxes[i].axes[next[i]++];
    }
    const auto [extent, longer] = std::minmax({rest[0].extent, rest[1].extent});
    if (longer % extent != 0) return {};
    joined.push_back({extent, {rest[0].stride, rest[1].stride}});
    for (axis& each : rest) each = {each.extent / extent, each.stride * extent};
    covered *= extent;
  }
  return joined;
}

std::optional<engine_copy> as_engine_copy(const std::vector<joint_axis>& axes,
                                          const std::array<strided_box, 2>& boxes) {
  std::vector<joint_axis> merged{{1, {1, 1}}};
  for (const joint_axis& each : axes) {
    joint_axis& inner = merged.back();
    if (each.strides ==
        std::array{inner.extent * inner.strides[0], inner.extent * inner.strides[1]}) {
      inner.extent *= each.extent;
    } else {
      merged.push_back(each);
    }
  }
  if (merged.size() > 3) return std::nullopt;
  engine_copy copy = dense_copy(boxes[0].base, boxes[1].base, merged[0].extent);
  for (std::size_t i = 0; i < 2 && merged.size() > 1; ++i) {
    engine_copy::side& side = i == 0 ? copy.to : copy.from;
    copy.rows = merged[1].extent;
    side.pitch = merged[1].strides[i];
    if (!is_engine_pitch(side.pitch, copy.row_bytes)) return std::nullopt;
    if (merged.size() == 2) continue;
    copy.slices = merged[2].extent;
    side.rows_a_slice = rows_between_slices(merged[2].strides[i], side.pitch, copy.rows);
    if (side.rows_a_slice == 0) return std::nullopt;
  }
  return copy;
}

/// Whether the leg covers a box, or a stretch of dense memory, which then starts at offset 0.
bool is_whole_box(located_view& side, std::size_t& offset, std::size_t bytes) {
  if (!side.data.is_dense())
    return side.data.pieces() == nullptr && offset == 0 && bytes == side.data.box().bytes();
  side.data = view(side.data.at(std::exchange(offset, 0)));
  return true;
}

}  // namespace

void add_legs(std::vector<copy_leg>& legs, const located_view& to, const located_view& from,
              device_memory& memory, std::size_t offset, std::size_t bytes) {
  if (bytes != 0 && !needs_a_leg_each(to) && !needs_a_leg_each(from))
    return legs.push_back({to, from, bytes, offset, offset});
  for (std::size_t done = 0; done < bytes; done += legs.back().bytes) {
    copy_leg& leg = legs.emplace_back();
    leg.bytes = bytes - done;
    leg.to = member_at(to, leg.to_offset = offset + done, leg.bytes, memory);
    leg.from = member_at(from, leg.from_offset = offset + done, leg.bytes, memory);
  }
}

void put_in_memory_order(copy_leg& leg, bool has_kernels) {
  if (!is_whole_box(leg.to, leg.to_offset, leg.bytes) ||
      !is_whole_box(leg.from, leg.from_offset, leg.bytes)) {
    return;
  }
  if (leg.to.data.is_dense() && leg.from.data.is_dense()) {
    leg.as_one_call = dense_copy(leg.to.data.base(), leg.from.data.base(), leg.bytes);
    return;
  }
  std::array boxes{leg.to.data.box(), leg.from.data.box()};
  std::vector<joint_axis> axes = join_axes(boxes, leg.bytes);
  if (axes.empty()) return;

  const bool crosses = is_on_host(leg.to.memory) != is_on_host(leg.from.memory);
  const std::size_t leader = crosses && leg.goes_down() != has_kernels ? 1 : 0;
  for (joint_axis& each : axes) {
    if (length_of(each.strides[leader]) == each.strides[leader]) continue;
    for (const int i : {0, 1}) {
      boxes[i].base = moved_by(boxes[i].base, (each.extent - 1) * each.strides[i]);
      each.strides[i] = 0 - each.strides[i];
    }
  }
  // A stride of 0, which repeats a source, wraps around and comes last.
  std::stable_sort(axes.begin(), axes.end(), [&](const joint_axis& a, const joint_axis& b) {
    return a.strides[leader] - 1 < b.strides[leader] - 1;
  });
  for (const int i : {0, 1}) {
    boxes[i] = {boxes[i].base, 1};
    for (const joint_axis& each : axes) boxes[i].extend({each.extent, each.strides[i]});
  }
  leg.to.data = view(boxes[0]);
  leg.from.data = view(boxes[1]);
  leg.as_one_call = as_engine_copy(axes, boxes);
}

}  // namespace xferkit::detail
