#include "steps/step_run.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "platform/trace_range.hpp"
#include "run/function_scope.hpp"
#include "transfer/staging.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

using lives_in = step_buffer::home;

// The partial results of a `reduce` buffer that come before the parts' own.
constexpr std::size_t identity_partial = 0;
constexpr std::size_t ignored_partial = 1;  // On the host, this one is the total.
constexpr std::size_t total_partial = 1;

void fill_with_identity(const bound_buffer& buffer, std::byte* target) {
  const std::size_t size = buffer.declared->element.size;
  for (std::size_t at = 0; at < buffer.bytes; at += size) {
    std::memcpy(target + at, buffer.declared->reduction->identity(), size);
  }
}

}  // namespace

void deliver_identities(const bound_job& job) {
  for (const bound_buffer& buffer : job.buffers) {
    if (buffer.role() == buffer_role::reduce) fill_with_identity(buffer, buffer.data.base());
  }
}

void step_run::call::invoke() {
  const trace_range traced("function");
  const function_scope inside(run_->machine_.device);
  run_->machine_.temporaries.begin_chunk();
  (*run_->job_->device_function)(part, arguments.data());
  ++run_->calls_ended_;
}

// After a failure, later steps would only compute on garbage.
std::function<void()> step_run::call::detached() {
  return [later = *this]() mutable {
    step_run& run = *later.run_;
    try {
      if (!run.failed_late_) later.invoke();
    } catch (...) {
      run.late_failure_ = std::current_exception();
      run.failed_late_ = true;
      if (!run.queued_) throw;
    }
  };
}

step_run::step_run(engine& machine, std::shared_ptr<const bound_job> job, step_layout laid,
                   plan name)
    : machine_(machine),
      job_(std::move(job)),
      laid_(std::move(laid)),
      name_(std::move(name)),
      wave_(laid_.grid, laid_.division, job_->source->steps) {
  laid_.flow.parts = wave_.parts();
  call_.arguments.resize(job_->buffers.size());
  if (laid_.result_set_bytes == 0) return;
  results_.reserve(laid_.result_set_bytes * (2 + laid_.flow.slots * laid_.partials_a_slot));
  for (std::size_t i = 0; i < job_->buffers.size(); ++i) {
    if (laid_.buffers[i].lives != lives_in::partials) continue;
    fill_with_identity(job_->buffers[i], host_partial(i, identity_partial));
    fill_with_identity(job_->buffers[i], host_partial(i, total_partial));
  }
}

template <class Body>
void step_run::attempt(std::optional<queue> stream, const Body& body) try {
  const trace_range traced(job_->source->name.c_str());
  machine_.balance_device_memory(shape().need[memory_kind::device]);
  memory_ =
      stream ? machine_.moves.prepare_queued(shape(), *stream) : machine_.moves.prepare(shape());
  body();
  memory_ = {};
} catch (const error& failure) {
  memory_ = {};
  throw explain(failure);
}

void step_run::execute() {
  attempt(std::nullopt, [&] {
    machine_.order.wait_for_default_streams();
    machine_.workers.employ(shape().threads);
    machine_.moves.move(*this);
  });
}

void step_run::enqueue(queue stream) {
  queued_ = true;
  attempt(stream, [&] { machine_.moves.enqueue(shared_from_this(), memory_, stream); });
}

std::exception_ptr step_run::late_failure() const {
  return failed_late_ ? late_failure_ : nullptr;
}

error step_run::explain(const error& failure) const {
  if (!written_) return in_context(failure, *job_->source, name_);
  const error advanced(failure.code(),
                       failure.cause() +
                           "; the state is partly advanced, with its items at different steps, so "
                           "restore it before you go on",
                       failure.details());
  return in_context(advanced, *job_->source, name_, true);
}

std::byte* step_run::row_at(std::size_t buffer, std::size_t side, const row_stretch& rows) const {
  const bound_buffer& bound = job_->buffers[buffer];
  const step_buffer& at = laid_.buffers[buffer];
  if (!laid_.division.stays) return device_bytes(at.sides[side] + rows.place * bound.item_bytes);
  const std::size_t row = bound.ghosts().before + rows.row - laid_.grid.origin;
  return byte_at(buffer, side, row * bound.item_bytes);
}

std::byte* step_run::byte_at(std::size_t buffer, std::size_t side, std::size_t offset) const {
  const bound_buffer& bound = job_->buffers[buffer];
  const step_buffer& at = laid_.buffers[buffer];
  if (side == 0 && at.first_side_in_place) return bound.on_device + bound.data.distance(offset);
  return device_bytes(at.sides[side] + offset - bound.part(0, 0).anchor);
}

row_stretch step_run::clipped(std::size_t buffer, row_stretch rows) const {
  const step_buffer& at = laid_.buffers[buffer];
  const std::size_t first = std::max(rows.row, at.first_row);
  const std::size_t end = std::min(rows.row + rows.count, at.end_row);
  rows.place += first - rows.row;
  rows.row = first;
  rows.count = end - std::min(end, first);
  return rows;
}

segment step_run::segment_of(std::size_t buffer, std::size_t offset, std::size_t bytes,
                             std::byte* window) const {
  const bound_buffer& bound = job_->buffers[buffer];
  const settled_route& travels = laid_.buffers[buffer].travels;
  segment moved;
  moved.host = bound.data;
  moved.offset = offset;
  moved.bytes = bytes;
  moved.window = window;
  moved.step = segment::device_step::copy;
  moved.through_ring = travels.through_ring;
  moved.pageable = travels.pageable;
  moved.by_kernel = travels.by_kernel;
  moved.cache = laid_.cache;
  moved.streaming = is_worth_streaming(bound.bytes);
  return moved;
}

void step_run::add_rows(std::size_t buffer, std::size_t side, const row_stretch& rows,
                        std::vector<segment>& segments) const {
  const bound_buffer& bound = job_->buffers[buffer];
  if (rows.count == 0 || (side == 0 && laid_.buffers[buffer].first_side_in_place)) return;
  const std::size_t row = bound.ghosts().before + rows.row - laid_.grid.origin;
  segments.push_back(segment_of(buffer, row * bound.item_bytes, rows.count * bound.item_bytes,
                                row_at(buffer, side, rows)));
}

void step_run::add_whole(std::size_t buffer, std::size_t side,
                         std::vector<segment>& segments) const {
  const byte_span span = job_->buffers[buffer].part(0, job_->items);
  if (span.size() == 0 || (side == 0 && laid_.buffers[buffer].first_side_in_place)) return;
  segments.push_back(
      segment_of(buffer, span.first, span.size(), byte_at(buffer, side, span.first)));
}

bool step_run::open_part(std::size_t ticket, std::vector<segment>& uploads) {
  wave_.list_arrivals(ticket, stretches_);
  for (std::size_t i = 0; i < job_->buffers.size(); ++i) {
    const bound_buffer& buffer = job_->buffers[i];
    const lives_in lives = laid_.buffers[i].lives;
    if (lives == lives_in::rows && buffer.is_input()) {
      for (const row_stretch& rows : stretches_) add_rows(i, 0, clipped(i, rows), uploads);
    } else if (lives == lives_in::whole && buffer.is_input() && ticket == 0) {
      add_whole(i, 0, uploads);
    } else if (lives == lives_in::partials && ticket == 0) {
      uploads.push_back(segment_of(i, 0, buffer.bytes, device_partial(i, identity_partial)));
      uploads.back().host = view(host_partial(i, identity_partial));
    }
  }
  return true;
}

void step_run::copy_on_device(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes != 0) machine_.device.queues->copy(queue::compute, to, from, bytes);
}

// So every step finds the ghosts, and what no step writes keeps its value.
void step_run::fill_second_sides(std::size_t ticket) {
  wave_.list_arrivals(ticket, stretches_);
  for (std::size_t i = 0; i < job_->buffers.size(); ++i) {
    const bound_buffer& buffer = job_->buffers[i];
    const lives_in lives = laid_.buffers[i].lives;
    if (!buffer.declared->is_state) continue;
    if (lives == lives_in::whole && ticket == 0)
      copy_on_device(byte_at(i, 1, 0), byte_at(i, 0, 0), buffer.bytes);
    if (lives != lives_in::rows) continue;
    for (const row_stretch& arrived : stretches_) {
      const row_stretch rows = clipped(i, arrived);
      if (rows.count == 0) continue;
      copy_on_device(row_at(i, 1, rows), row_at(i, 0, rows), rows.count * buffer.item_bytes);
    }
  }
}

// Where a halo passes an end of the ring, its rows are at the other end. They are copied beside
// the call's own.
void step_run::wrap_halo(std::size_t buffer, std::size_t side, const row_stretch& rows) {
  const step_buffer& at = laid_.buffers[buffer];
  const std::size_t row_bytes = job_->buffers[buffer].item_bytes;
  const std::size_t ring = wave_.ring();
  std::byte* const start = device_bytes(at.sides[side]);
  std::byte* const end = start + ring * row_bytes;
  const std::size_t before = std::min(at.halo.before, rows.row - at.first_row);
  if (before > rows.place) {
    const std::size_t bytes = (before - rows.place) * row_bytes;
    copy_on_device(start - bytes, end - bytes, bytes);
  }
  const std::size_t after = std::min(at.halo.after, at.end_row - rows.row - rows.count);
  if (const std::size_t last = rows.place + rows.count + after; last > ring)
    copy_on_device(end, start, (last - ring) * row_bytes);
}

argument step_run::argument_for(std::size_t buffer, const row_stretch& rows, std::size_t partial) {
  const bound_buffer& bound = job_->buffers[buffer];
  const step_buffer& at = laid_.buffers[buffer];
  const bool is_state = bound.declared->is_state;
  const std::size_t side = is_state ? rows.side : 0;
  const byte_span span = bound.part(call_.part.begin, call_.part.begin + rows.count);
  std::byte* now = nullptr;
  std::byte* next = nullptr;
  if (at.lives == lives_in::partials) {
    now = device_partial(buffer, partial);
    copy_on_device(now, device_partial(buffer, identity_partial), bound.bytes);
  } else if (at.lives == lives_in::rows) {
    if (!laid_.division.stays && (is_state || rows.fresh)) wrap_halo(buffer, side, rows);
    now = row_at(buffer, side, rows);
    if (is_state) next = row_at(buffer, 1 - side, rows);
  } else if (at.lives != lives_in::none) {
    now = byte_at(buffer, side, span.anchor);
    if (is_state) next = byte_at(buffer, 1 - side, span.anchor);
  }
  if (bound.is_written() && at.first_side_in_place) note_writing();

  if (bound.declared->overwritable && now != nullptr) {
    const std::size_t before = span.anchor - span.first;
    copy_on_device(device_bytes(at.work - before), now - before, span.size());
  }
  if (bound.is_temporary() || bound.declared->overwritable) now = device_bytes(at.work);
  argument seen = bound.in_window(now, span);
  if (at.lives == lives_in::in_place) seen.pitch = bound.declared->pitch;
  seen.next = next;
  return seen;
}

void step_run::compute(std::size_t ticket) {
  fill_second_sides(ticket);
  wave_.list_calls(ticket, stretches_);
  std::size_t partial = first_partial(ticket);
  for (const row_stretch& rows : stretches_) {
    chunk next(rows.row - laid_.grid.origin, rows.count, job_->source->items,
               machine_.device.queues->stream());
    next.step = rows.step;
    call_.part = machine_.temporaries.serving(next);
    const std::size_t number = rows.step + 1 == job_->source->steps ? partial++ : ignored_partial;
    for (std::size_t i = 0; i < job_->buffers.size(); ++i) {
      call_.arguments[i] = argument_for(i, rows, number);
    }
    machine_.device.queues->launch(call_);
  }
}

void step_run::list_downloads(std::size_t ticket, std::vector<segment>& downloads) {
  const std::size_t steps = job_->source->steps;
  const std::size_t partials = partials_of(ticket);
  wave_.list_departures(ticket, stretches_);
  for (std::size_t i = 0; i < job_->buffers.size(); ++i) {
    const bound_buffer& buffer = job_->buffers[i];
    const lives_in lives = laid_.buffers[i].lives;
    const bool is_state = buffer.declared->is_state;
    if (!buffer.is_written()) continue;
    const bool last = ticket + 1 == shape().parts;
    if (lives == lives_in::whole && last) add_whole(i, is_state ? steps % 2 : 0, downloads);
    if (lives == lives_in::rows && laid_.buffers[i].first_side_in_place) {
      // Not sooner, since the last step may still be reading that side.
      if (last) add_rows(i, steps % 2, {laid_.grid.origin, job_->items}, downloads);
      continue;
    }
    for (const row_stretch& rows : stretches_) {
      const bool wanted = buffer.is_input() || rows.step == steps;
      if (lives == lives_in::rows && wanted) add_rows(i, is_state ? rows.side : 0, rows, downloads);
    }
    for (std::size_t k = 0; lives == lives_in::partials && k < partials; ++k) {
      const std::size_t number = first_partial(ticket) + k;
      downloads.push_back(segment_of(i, 0, buffer.bytes, device_partial(i, number)));
      downloads.back().host = view(host_partial(i, number));
    }
  }
}

std::size_t step_run::first_partial(std::size_t ticket) const {
  return 2 + ticket % shape().slots * laid_.partials_a_slot;
}

std::size_t step_run::partials_of(std::size_t ticket) const {
  if (laid_.result_set_bytes == 0) return 0;
  std::vector<row_stretch> calls;
  wave_.list_calls(ticket, calls);
  const auto is_last = [&](const row_stretch& each) {
    return each.step + 1 == job_->source->steps;
  };
  return static_cast<std::size_t>(std::count_if(calls.begin(), calls.end(), is_last));
}

std::byte* step_run::device_partial(std::size_t buffer, std::size_t number) const {
  return device_bytes(laid_.buffers[buffer].sides[0] +
                      number * round_up(job_->buffers[buffer].bytes, device_alignment));
}

std::byte* step_run::host_partial(std::size_t buffer, std::size_t number) {
  return results_.data() + number * laid_.result_set_bytes + laid_.buffers[buffer].host_offset;
}

void step_run::combine_partials(std::size_t ticket) {
  const function_scope inside(machine_.device);
  const std::size_t partials = partials_of(ticket);
  for (std::size_t i = 0; i < job_->buffers.size(); ++i) {
    if (laid_.buffers[i].lives != lives_in::partials) continue;
    const bound_buffer& buffer = job_->buffers[i];
    std::byte* const total = host_partial(i, total_partial);
    for (std::size_t k = 0; k < partials; ++k) {
      buffer.declared->reduction->combine(total, host_partial(i, first_partial(ticket) + k),
                                          buffer.declared->count);
    }
    if (ticket + 1 == shape().parts) std::memcpy(buffer.data.base(), total, buffer.bytes);
  }
}

void step_run::finish_part(std::size_t ticket) {
  if (laid_.result_set_bytes != 0) combine_partials(ticket);
  const job_data& source = *job_->source;
  if (queued_ || quiet_ || !source.progress) return;
  const std::size_t done = wave_.steps_done(ticket);
  if (std::exchange(steps_told_, done) != done) source.progress(done, source.steps);
}

}  // namespace xferkit::detail
