#include "run/chunk_slot.hpp"

#include "platform/trace_range.hpp"
#include "run/function_scope.hpp"
#include "transfer/pack.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

// Smaller results are worth leaving in the caches for whoever reads them next.
constexpr std::size_t streaming_bytes = 4 * mib;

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

chunk_slot::chunk_slot(const backend& device, scratch& temporaries, std::size_t number)
    : device_(device),
      scratch_(temporaries),
      number_(number),
      computed_(device.queues->create_event(false)) {}

void chunk_slot::assign(run_state& run, std::size_t chunk_index, bool first) {
  run_ = &run;
  index_ = chunk_index;
  first_ = first;
  part_ = scratch_.serving(run.chunk_at(chunk_index));
  part_.stream = device_.queues->stream();

  const std::size_t count = run.job->buffers.size();
  views_.resize(count);
  arguments_.resize(count);
  if (partials_.size() < count) partials_.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    const bound_buffer& buffer = run.job->buffers[i];
    const buffer_layout& at = run.laid.buffers[i];
    const byte_span span = buffer.part(part_.begin, part_.begin + part_.size);
    if (!at.window) {
      views_[i] = {span, run.on_device[i] + buffer.rows.distance(span.first)};
      arguments_[i] = buffer.in_place(run.on_device[i], span);
      continue;
    }
    std::byte* const window = buffer.given_window != nullptr
                                  ? buffer.given_window
                                  : run.arenas[*at.window] + at.offset + number_ * at.stride;
    views_[i] = {span, window + at.lead - (span.anchor - span.first)};
    arguments_[i] = buffer.in_window(window + at.lead, span);
    if (buffer.role() == buffer_role::reduce) partials_[i].reserve(buffer.bytes);
    if (buffer.role() == buffer_role::append) {
      arguments_[i].count = buffer.room_for(part_.size);
      arguments_[i].counter = reinterpret_cast<unsigned long long*>(
                                  run.arenas[memory_kind::device] + at.counters_offset) +
                              number_;
    }
  }
}

segment chunk_slot::segment_for(std::size_t buffer) const {
  const bound_buffer& bound = run_->job->buffers[buffer];
  const buffer_layout& at = run_->laid.buffers[buffer];
  const part_view& seen = views_[buffer];
  segment moved;
  moved.host = bound.rows;
  moved.offset = seen.span.first;
  moved.bytes = at.window ? seen.span.size() : bound.rows.extent(seen.span.first, seen.span.size());
  moved.window = seen.first;
  moved.through_ring = at.uses_ring();
  moved.pageable = bound.memory == memory_kind::pageable && at.way.host == host_access::direct;
  moved.cache = run_->laid.cache;
  moved.streaming = bound.bytes > streaming_bytes;
  if (at.window == memory_kind::device) {
    moved.step = segment::device_step::copy;
  } else if (at.window) {
    moved.staging = seen.first;
  }
  if (at.way.view == kernel_view::managed && device_.description.capabilities.concurrent_managed) {
    moved.step = segment::device_step::prefetch;
  }
  return moved;
}

void chunk_slot::list_uploads(std::vector<segment>& segments) {
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const bound_buffer& buffer = run_->job->buffers[i];
    segment moved = segment_for(i);
    if (buffer.role() == buffer_role::reduce) {
      moved.host = {run_->gathered.identity(i)};
      if (!run_->gathered.identity_byte(i)) add_segment(segments, moved);
    } else if (buffer.is_split() || first_) {
      if (run_->laid.buffers[i].way.packed)
        moved.pack_word = pack_word_for(buffer.declared->element.size);
      add_segment(segments, buffer.is_input() ? moved : prefetch_only(moved));
    }
  }
}

unsigned long long* chunk_slot::host_count(std::size_t buffer) {
  const auto& offset = run_->laid.buffers[buffer].counts_offset;
  if (!offset) return &views_[buffer].heap_count;
  return reinterpret_cast<unsigned long long*>(run_->arenas[memory_kind::pinned] + *offset) +
         number_;
}

std::vector<written_window> chunk_slot::written_windows() const {
  std::vector<written_window> windows;
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const bound_buffer& buffer = run_->job->buffers[i];
    const bool ours = run_->laid.buffers[i].window.has_value();
    const byte_span& span = views_[i].span;
    if (const std::size_t guard = run_->laid.buffers[i].guard) {
      windows.push_back({views_[i].first - guard, guard, true});
      windows.push_back({views_[i].first + span.size(), guard, true});
    }
    if (buffer.role() == buffer_role::append) {
      windows.push_back(
          {reinterpret_cast<std::byte*>(arguments_[i].counter), sizeof(unsigned long long)});
      windows.push_back(
          {views_[i].first, arguments_[i].count * buffer.declared->element.size, true});
    } else if (buffer.is_written() && span.size() != 0) {
      windows.push_back({views_[i].first,
                         ours ? span.size() : buffer.rows.extent(span.first, span.size()),
                         ours && buffer.role() == buffer_role::out});
    }
  }
  return windows;
}

void chunk_slot::launch() {
  device_queues& queues = *device_.queues;
  const std::vector<bound_buffer>& buffers = run_->job->buffers;
  if (run_->job->device_function == nullptr) return;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].role() == buffer_role::append) {
      queues.fill(queue::compute, arguments_[i].counter, std::byte{0}, sizeof(unsigned long long));
    } else if (buffers[i].role() == buffer_role::reduce && buffers[i].bytes != 0) {
      const auto byte = run_->gathered.identity_byte(i);
      if (byte) queues.fill(queue::compute, views_[i].first, *byte, buffers[i].bytes);
    } else if (buffers[i].is_written() && !run_->laid.buffers[i].window) {
      run_->note_writing();
    }
  }

  run_observer* const observer = run_->observer;
  if (observer != nullptr) {
    observer->before_function(written_windows());
    observer->entering(activity::lane::kernel, queue::compute, index_);
  }
  queues.launch(*this);
  if (observer != nullptr) observer->leaving(activity::lane::kernel, queue::compute);

  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].role() != buffer_role::append) continue;
    queues.copy(queue::compute, host_count(i), arguments_[i].counter, sizeof(unsigned long long));
  }
}

void chunk_slot::invoke() {
  const trace_range traced("function");
  const function_scope inside(device_);
  scratch_.begin_chunk();
  (*run_->job->device_function)(part_, arguments_.data());
}

void chunk_slot::list_downloads(std::vector<segment>& segments) {
  const bool last = index_ + 1 == run_->laid.chunks();
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const bound_buffer& buffer = run_->job->buffers[i];
    if (buffer.is_resident()) continue;
    segment moved = segment_for(i);
    if (buffer.role() == buffer_role::reduce) {
      moved.host = {partials_[i].data()};
    } else if (buffer.role() == buffer_role::append) {
      moved.offset = run_->gathered.place(i, *host_count(i), arguments_[i].count);
      moved.bytes = *host_count(i) * buffer.declared->element.size;
    } else if (!buffer.is_written()) {
      if (run_->laid.buffers[i].way.read_mostly || !(buffer.is_split() || last)) continue;
      moved = prefetch_only(moved);
    }
    add_segment(segments, moved);
  }
}

void chunk_slot::retire() {
  run_->gathered.add(index_, partials_);
}

}  // namespace xferkit::detail
