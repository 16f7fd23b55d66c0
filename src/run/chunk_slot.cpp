#include "run/chunk_slot.hpp"

#include <algorithm>
#include <utility>

#include "job/memory_order.hpp"
#include "transfer/staging.hpp"

namespace xferkit::detail {
namespace {

void add_segment(std::vector<segment>& segments, const segment& added) {
  const bool moves = added.staging != nullptr || added.step != segment::device_step::none;
  if (moves && added.bytes != 0) segments.push_back(added);
}

/// Only the device's part of a segment: managed memory must migrate even if its contents need not.
segment prefetch_only(segment moved) {
  moved.staging = nullptr;
  if (moved.step != segment::device_step::prefetch) moved.bytes = 0;
  return moved;
}

}  // namespace

void chunk_slot::assign(std::size_t chunk_index, bool first) {
  const run_state& run = *run_;
  index_ = chunk_index;
  first_ = first;
  call_.assign(run.chunk_at(chunk_index));

  const std::size_t count = run.job->buffers.size();
  views_.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    const bound_buffer& buffer = run.job->buffers[i];
    const buffer_layout& at = run.laid.buffers[i];
    const byte_span span = buffer.part(call_.part.begin, call_.part.begin + call_.part.size);
    if (!at.window) {
      views_[i] = {span, run.on_device[i] + buffer.data.distance(span.first)};
      call_.arguments[i] = buffer.in_place(run.on_device[i], span);
      continue;
    }
    if (std::byte* const kept = buffer.kept_at(span)) {
      views_[i] = {span, kept};
      call_.arguments[i] = buffer.in_window(kept + (span.anchor - span.first), span);
      continue;
    }
    std::byte* const window = run.memory[*at.window] + at.offset + number_ * at.stride;
    views_[i] = {span, window + at.lead - (span.anchor - span.first), true};
    call_.arguments[i] = buffer.in_window(window + at.lead, span);
    if (at.reordered)
      views_[i].legs = legs_in_memory_order(buffer.data, span.first, span.size(), views_[i].first);
    if (buffer.role() == buffer_role::append) {
      call_.arguments[i].count = buffer.room_for(call_.part.size);
      call_.arguments[i].counter = reinterpret_cast<unsigned long long*>(
                                       run.memory[memory_kind::device] + at.counters_offset) +
                                   number_;
    }
  }
}

segment chunk_slot::segment_for(std::size_t buffer) const {
  const bound_buffer& bound = run_->job->buffers[buffer];
  const buffer_layout& at = run_->laid.buffers[buffer];
  const part_view& seen = views_[buffer];
  segment moved;
  moved.host = bound.data;
  moved.offset = seen.span.first;
  moved.bytes = at.window ? seen.span.size() : bound.data.extent(seen.span.first, seen.span.size());
  moved.window = seen.first;
  moved.through_ring = at.through_ring;
  moved.pageable = at.pageable;
  moved.by_kernel = at.by_kernel;
  moved.cache = run_->laid.cache;
  moved.streaming = is_worth_streaming(bound.bytes);
  if (at.window == memory_kind::device) {
    moved.step = segment::device_step::copy;
  } else if (at.window) {
    moved.staging = seen.first;
  }
  if (at.prefetched) moved.step = segment::device_step::prefetch;
  return moved;
}

void chunk_slot::add_pieces(std::size_t buffer, const segment& moved,
                            std::vector<segment>& segments) const {
  if (run_->laid.buffers[buffer].reordered && moved.bytes != 0) {
    const std::size_t landing = run_->laid.buffers[buffer].landing;
    std::byte* next = moved.window + landing;
    for (const copy_leg& leg : views_[buffer].legs) {
      segment& box = segments.emplace_back(moved);
      box.host = leg.from.data;
      box.offset = 0;
      box.bytes = leg.bytes;
      box.window = std::exchange(next, next + leg.bytes);
      box.by_kernel = landing == 0 || !moved.through_ring;
      if (landing == 0) box.partner = &leg.to.data;
    }
    return;
  }
  const kept_stripes kept = run_->job->buffers[buffer].kept();
  if (!kept) return add_segment(segments, moved);
  for (std::size_t done = 0; views_[buffer].in_window && done < moved.bytes;) {
    const kept_stripes::stretch next = kept.from(moved.offset + done);
    segment piece = moved;
    piece.offset += done;
    piece.window += done;
    piece.bytes = std::min(next.end - piece.offset, moved.bytes - done);
    if (next.on_device != nullptr) {
      piece.host = view(next.on_device);
      piece.offset = 0;
      piece.through_ring = piece.pageable = false;
    }
    add_segment(segments, piece);
    done += piece.bytes;
  }
}

void chunk_slot::list_uploads(std::vector<segment>& segments) {
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const bound_buffer& buffer = run_->job->buffers[i];
    segment moved = segment_for(i);
    if (buffer.role() == buffer_role::reduce) {
      moved.host = view(run_->results.identity(i));
      if (!run_->results.identity_byte(i)) add_segment(segments, moved);
    } else if (buffer.is_split() || first_) {
      if (run_->laid.buffers[i].way.packed)
        moved.codec = codec::packing(buffer.declared->element.size);
      add_pieces(i, buffer.is_input() ? moved : prefetch_only(moved), segments);
    }
  }
}

unsigned long long* chunk_slot::host_count(std::size_t buffer) {
  const auto& offset = run_->laid.buffers[buffer].counts_offset;
  if (!offset) return &views_[buffer].heap_count;
  return reinterpret_cast<unsigned long long*>(run_->memory[memory_kind::pinned] + *offset) +
         number_;
}

std::vector<written_window> chunk_slot::written_windows() const {
  std::vector<written_window> windows;
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const bound_buffer& buffer = run_->job->buffers[i];
    const bool ours = views_[i].in_window;
    const byte_span& span = views_[i].span;
    if (const std::size_t guard = ours ? run_->laid.buffers[i].guard : 0) {
      windows.push_back({views_[i].first - guard, guard, true});
      windows.push_back({views_[i].first + span.size(), guard, true});
    }
    if (buffer.role() == buffer_role::append) {
      windows.push_back(
          {reinterpret_cast<std::byte*>(call_.arguments[i].counter), sizeof(unsigned long long)});
      windows.push_back(
          {views_[i].first, call_.arguments[i].count * buffer.declared->element.size, true});
    } else if (buffer.role() != buffer_role::in && span.size() != 0) {
      windows.push_back({views_[i].first,
                         ours ? span.size() : buffer.data.extent(span.first, span.size()),
                         ours && (buffer.role() == buffer_role::out || buffer.is_temporary())});
    }
  }
  return windows;
}

void chunk_slot::rearrange(direction way) const {
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const bound_buffer& buffer = run_->job->buffers[i];
    const std::size_t landing = run_->laid.buffers[i].landing;
    const bool up = way == direction::up;
    if (landing == 0 || !(up ? buffer.is_input() : buffer.is_written())) continue;
    step_lister steps(device_.linked());
    std::byte* next = views_[i].first + landing;
    for (const copy_leg& leg : views_[i].legs) {
      const copy_side landed{view(std::exchange(next, next + leg.bytes))};
      const copy_side placed{leg.to.data};
      steps.copy(up ? placed : landed, up ? landed : placed, leg.bytes, true);
    }
    steps.add_each(queue::compute);
  }
}

void chunk_slot::launch() {
  rearrange(direction::up);
  device_queues& queues = *device_.queues;
  const std::vector<bound_buffer>& buffers = run_->job->buffers;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].role() == buffer_role::append) {
      queues.fill(queue::compute, call_.arguments[i].counter, std::byte{0},
                  sizeof(unsigned long long));
    } else if (buffers[i].role() == buffer_role::reduce && buffers[i].bytes != 0) {
      const auto byte = run_->results.identity_byte(i);
      if (byte) queues.fill(queue::compute, views_[i].first, *byte, buffers[i].bytes);
    } else if (buffers[i].is_written() && !views_[i].in_window) {
      run_->note_writing();
    }
  }

  run_observer* const observer = run_->observer;
  if (observer != nullptr) {
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      if (buffers[i].role() == buffer_role::in && !buffers[i].declared->overwritable)
        observer->sees_input(i, views_[i].first);
    }
    observer->before_function(written_windows());
    observer->entering(activity::lane::kernel, queue::compute, index_);
  }
  queues.launch(call_);
  if (observer != nullptr) observer->leaving(activity::lane::kernel, queue::compute);
  rearrange(direction::down);

  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].role() != buffer_role::append) continue;
    queues.copy(queue::compute, host_count(i), call_.arguments[i].counter,
                sizeof(unsigned long long));
  }
}

void chunk_slot::list_downloads(std::vector<segment>& segments) {
  const bool last = index_ + 1 == run_->laid.chunks();
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const bound_buffer& buffer = run_->job->buffers[i];
    if (buffer.is_resident()) continue;
    segment moved = segment_for(i);
    if (run_->laid.buffers[i].brought_home) moved.step = segment::device_step::prefetch;
    if (buffer.role() == buffer_role::reduce) {
      moved.host = view(run_->results.partial(number_, i));
    } else if (buffer.role() == buffer_role::append) {
      moved.offset = run_->results.place(i, *host_count(i), call_.arguments[i].count);
      moved.bytes = *host_count(i) * buffer.declared->element.size;
    } else if (!buffer.is_written()) {
      if (run_->laid.buffers[i].way.read_mostly || !(buffer.is_split() || last)) continue;
      moved = prefetch_only(moved);
    }
    add_pieces(i, moved, segments);
  }
}

}  // namespace xferkit::detail
