#include "tune/verify/copy_room.hpp"

#include <algorithm>
#include <map>

#include "job/chunking.hpp"
#include "job/memory_order.hpp"
#include "job/shape.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

// Chunks of a quarter of this can still show their worth. More would only make tuning slow.
constexpr std::size_t largest_timed_bytes = 1 * gib;

// A view may lie in far more memory than it has bytes, so its copy has at most this after a
// stretch.
constexpr std::size_t widest_copied_gap = 256;

/// A box for a copy of the first `bytes`, with narrow gaps. On the host its axes keep their order
/// in memory, by which they are walked.
strided_box compact_box(const bound_buffer& buffer, std::size_t bytes) {
  strided_box box = buffer.data.box();
  if (!is_out_of_order(buffer)) {
    const std::size_t stride = std::max(length_of(box.axes[0].stride), 2 * box.run);
    box.axes = {};
    box.axes.push_back({divide_up(bytes, box.run), std::min(stride, box.run + widest_copied_gap)});
    return box;
  }
  std::multimap<std::size_t, axis*> by_stride;
  for (axis& each : box.axes) by_stride.emplace(length_of(each.stride), &each);
  const std::size_t extent = box.axes.back().extent;
  const std::size_t needed = std::max<std::size_t>(divide_up(bytes, box.bytes() / extent), 1);
  std::size_t span = box.run;
  std::size_t original_span = box.run;
  for (const auto& [stride, each] : by_stride) {
    const std::size_t gap = std::min(stride - std::min(stride, original_span), widest_copied_gap);
    original_span = stride * each->extent;
    *each = {each == &box.axes.back() ? needed : each->extent, span + gap};
    span = each->extent * each->stride;
  }
  return box;
}

/// Whether the copies and the reference fit, and leave plans room for their chunks.
bool can_afford(const bound_job& job, std::size_t items, const budgets& room) {
  by_kind<std::size_t> need;
  std::size_t whole_windows = 0;
  std::size_t split_windows = 0;
  for (const bound_buffer& buffer : job.buffers) {
    const std::size_t bytes = buffer.part(0, items).last + copy_slack;
    const bool append = buffer.role() == buffer_role::append;
    if (!buffer.is_resident())
      (buffer.is_split() || append ? split_windows : whole_windows) += bytes;
    if (append && buffer.declared->results_per_item != 0) {
      need[buffer.memory] += appended_at_most(buffer, items) + copy_slack;
      need[memory_kind::pageable] += appended_at_most(buffer, items);
    }
    if (!buffer.is_written() || append) continue;
    if (buffer.role() == buffer_role::reduce) need[memory_kind::pageable] += 3 * buffer.bytes;
    need[buffer.memory] += room_for_copy(buffer, bytes);
    need[memory_kind::pageable] += buffer.memory == memory_kind::device ? 2 * bytes : bytes;
  }
  const std::size_t shares = items == job.items ? 1 : 2;
  const std::size_t device = room.device - std::min(room.device, whole_windows);
  return need[memory_kind::pageable] <= room.host &&
         need[memory_kind::pinned] <= room.pinned / shares &&
         need[memory_kind::managed] <= room.managed / shares &&
         need[memory_kind::device] <= device - std::min(split_windows, device / 2);
}

}  // namespace

std::size_t room_for_copy(const bound_buffer& buffer, std::size_t bytes) {
  if (!buffer.is_scattered()) return buffer.data.extent(0, bytes);
  if (buffer.pieces) return bytes + (buffer.pieces->piece_at(bytes) + 1) * widest_copied_gap;
  return bytes == 0 ? 0 : view(compact_box(buffer, bytes)).span(bytes);
}

void compact(bound_buffer& buffer, std::size_t bytes, std::byte* start) {
  if (!buffer.pieces) {
    buffer.data = view(compact_box(buffer, bytes)).moved_to(start);
    return;
  }
  const auto arrays = std::make_shared<array_list>(*buffer.pieces->arrays);
  auto table = std::make_shared<piece_table>(*buffer.pieces);
  table->arrays = arrays;
  table->boxes.clear();
  for (std::size_t i = 0; i < table->count(); ++i) {
    arrays->starts[i] = reinterpret_cast<std::byte*>(address_of(start) + table->offset_of(i) +
                                                     i * widest_copied_gap);
  }
  buffer.data = view(*table);
  buffer.pieces = std::move(table);
}

std::size_t appended_at_most(const bound_buffer& target, std::size_t items) {
  return std::min(target.bytes,
                  saturating_multiply(target.room_for(items), target.declared->element.size));
}

std::size_t affordable_items(const bound_job& job, engine& machine) {
  if (job.items == 0 || !why_unsplittable(job, machine.info.capabilities).empty()) return job.items;
  const budgets room = machine.available().budgets;
  const auto items_in = [&](std::size_t bytes) { return chunk_end(job, 0, part_step(job), bytes); };
  std::size_t bytes = std::min(weight_of(job, 0, job.items), largest_timed_bytes);
  while (bytes > copy_slack && !can_afford(job, items_in(bytes), room))
    bytes = floor_power_of_two(bytes - 1);
  return items_in(bytes);
}

}  // namespace xferkit::detail
