#include "steps/step_run.hpp"

#include <algorithm>
#include <utility>

#include "platform/trace_range.hpp"
#include "run/function_call.hpp"
#include "run/function_scope.hpp"
#include "run/memory_need.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {

void step_run::call::invoke() {
  run_->has_called_ = true;
  call_function(*run_->job_, run_->machine_.device, part, arguments.data(), run_->scratch_);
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
      buffers_(*job_, laid_, machine.device) {
  call_.arguments.resize(job_->buffers.size());
  for (std::size_t i = 0; i < job_->buffers.size(); ++i) {
    if (!job_->buffers[i].is_written() || !laid_.buffers[i].first_side_in_place) continue;
    // A state's first step writes to its second side.
    first_step_in_place_ =
        std::min<std::size_t>(first_step_in_place_, job_->buffers[i].declared->is_state ? 1 : 0);
  }
}

void step_run::mark_as_real() {
  is_real_ = true;
  if (machine_.device.description.capabilities.mapping) scratch_.allow();
}

void step_run::follow_wavefront() {
  wave_ = wavefront(laid_.grid, laid_.division, laid_.steps, head_);
  flow_ = laid_.flow;
  pieces_ = laid_.division.pieces();
  flow_.parts = (wave_.parts() + 1) * pieces_ - 1;
  flow_.slots = laid_.division.pieces_in_flight();
}

std::size_t step_run::expected_scratch() const {
  return scratch_of(*job_, machine_.temporaries)
      .for_calls_of(std::min(laid_.division.call, job_->items));
}

void step_run::make_room(std::size_t device_bytes) {
  // A larger block from an earlier run would take the room that the plan has left free.
  if (machine_.pool.held(memory_kind::device) > device_bytes && !machine_.moves.has_queued() &&
      machine_.memory.room(memory_kind::device) + machine_.temporaries.held() < laid_.left_free) {
    machine_.release_memory(memory_kind::device);
  }
  reserve_scratch(expected_scratch(), device_bytes, machine_);
  machine_.balance_device_memory(device_bytes);
}

// The device's memory is taken apart from the rest, since it outlasts the opening's transfer.
void step_run::move_now() {
  const trace_range traced(job_->source->name.c_str());
  const std::size_t device_bytes = std::exchange(flow_.need[memory_kind::device], 0);
  const bool is_first = device_memory_.is_empty();
  if (is_first) {
    transfer_shape only_device;
    only_device.need[memory_kind::device] = device_bytes;
    make_room(device_bytes);
    device_memory_ = machine_.moves.prepare(only_device);
    buffers_.attach(device_memory_[memory_kind::device]);
  }
  const lease rings = machine_.moves.prepare(flow_);
  if (is_first) machine_.order.wait_for_default_streams();
  if (is_first && laid_.guard != 0 && device_bytes != 0) {
    constexpr std::byte poison{0x5a};
    const drain_on_failure guard(*machine_.device.queues);
    machine_.device.queues->fill(queue::compute, device_memory_[memory_kind::device], poison,
                                 device_bytes);
    machine_.device.queues->synchronize(queue::compute);
  }
  machine_.workers.employ(flow_.threads);
  machine_.moves.move(*this);
}

std::optional<step_costs> step_run::open_with_timed_calls(step_limits limits) try {
  const row_grid& grid = laid_.grid;
  const step_division& division = laid_.division;
  const std::size_t ready = division.chunk - std::min(division.chunk, grid.origin + grid.lead);
  const std::size_t large =
      std::min(round_down(std::min(ready, grid.items) / 4, grid.granule), division.call);
  const std::size_t small = std::max(round_down(large / 4, grid.granule), grid.granule);
  const bool results_count = laid_.steps == 1 && laid_.result_set_bytes != 0;
  if (division.chunk >= grid.rows || large <= small || results_count) return std::nullopt;

  // The first call may have to load its kernel, and any other may be disturbed.
  head_.arrived = division.chunk;
  for (const std::size_t count : {large, small, large, small, large}) {
    const std::size_t row = grid.origin + std::exchange(head_.computed, head_.computed + count);
    opening_calls_.push_back({row, count, row, 0, 0, true});
  }
  flow_ = laid_.flow;
  flow_.parts = 1;
  times_calls_ = true;
  move_now();
  times_calls_ = false;
  opening_calls_.clear();

  if (has_spilled()) laid_.steps = 1;
  if (!has_spilled()) limits.costs = costs_of(timed_calls_);
  limits.scratch = scratch_of(*job_, machine_.temporaries);
  // Scratch memory that has been outgrown is freed when its room is needed.
  const std::size_t spare = machine_.memory.room(memory_kind::device) + machine_.temporaries.held();
  choose_division_again(*job_, limits, spare, laid_);
  // A call that outgrows a block after it has begun in it would need both.
  const std::size_t expected = expected_scratch();
  if (expected > machine_.temporaries.capacity() && expected > spare / 4) {
    machine_.temporaries.release();
    machine_.temporaries.reserve(std::min(expected + expected / 4, spare));
  }
  return has_spilled() ? std::nullopt : std::optional(limits.costs);
} catch (const error& failure) {
  throw explain(failure);
}

void step_run::execute() try {
  follow_wavefront();
  move_now();
  device_memory_ = {};
} catch (const error& failure) {
  throw explain(failure);
}

void step_run::enqueue(queue stream) try {
  const trace_range traced(job_->source->name.c_str());
  queued_ = true;
  follow_wavefront();
  make_room(flow_.need[memory_kind::device]);
  lease memory = machine_.moves.prepare_queued(flow_, stream);
  buffers_.attach(memory[memory_kind::device]);
  machine_.moves.enqueue(shared_from_this(), std::move(memory), stream);
} catch (const error& failure) {
  throw explain(failure);
}

std::exception_ptr step_run::late_failure() const {
  return failed_late_ ? late_failure_ : nullptr;
}

error step_run::explain(const error& failure) const {
  if (!is_real_ || (!written_ && laid_.steps_before == 0))
    return in_context(failure, *job_->source, name_);
  const error advanced(failure.code(),
                       failure.cause() +
                           "; the state is partly advanced, with its items at different steps, so "
                           "restore it before you go on",
                       failure.details());
  return in_context(advanced, *job_->source, name_, true);
}

void step_run::list_arrivals(std::size_t part, piece_of_chunk piece) {
  if (opening_calls_.empty()) return wave_.list_arrivals(part, piece, stretches_);
  stretches_.assign(1, {0, head_.arrived});
}

bool step_run::brings_whole_buffers(std::size_t part) const {
  return part == 0 && (head_.arrived == 0 || !opening_calls_.empty());
}

bool step_run::open_part(std::size_t ticket, std::vector<segment>& uploads) {
  const std::size_t part = ticket / pieces_;
  if (opening_calls_.empty() && part == wave_.parts()) return true;
  list_arrivals(part, {ticket % pieces_, pieces_});
  buffers_.list_uploads(stretches_, ticket == 0 && brings_whole_buffers(part), uploads);
  return true;
}

void step_run::launch(const row_stretch& rows, std::optional<std::size_t> partial) {
  device_queues& queues = *machine_.device.queues;
  chunk next(rows.row - laid_.grid.origin, rows.count, job_->source->items, queues.stream());
  next.step =
      laid_.steps_before + rows.step + (rows.step + 1 == laid_.steps ? job_->steps_left_out : 0);
  call_.part = scratch_.serving(next);
  buffers_.prepare_call(rows, partial, call_.arguments);
  if (rows.step >= first_step_in_place_) note_writing();
  if (!times_calls_) return queues.launch(call_);
  queues.synchronize(queue::compute);
  const stopwatch clock;
  queues.launch(call_);
  queues.synchronize(queue::compute);
  timed_calls_.push_back({rows.count, clock.seconds()});
}

void step_run::compute(std::size_t ticket) {
  if ((ticket + 1) % pieces_ != 0) return;
  const std::size_t part = ticket / pieces_;
  list_arrivals(part, {});
  buffers_.fill_second_sides(stretches_, brings_whole_buffers(part));
  if (opening_calls_.empty()) wave_.list_calls(part, stretches_);
  std::size_t partial = part % laid_.division.slots * laid_.partials_a_slot;
  const std::vector<row_stretch>& calls = opening_calls_.empty() ? stretches_ : opening_calls_;
  // The two calls of a step that the ring's end has parted get their halos together.
  const auto follows_the_end = [&](std::size_t i) {
    return i != 0 && i < calls.size() && calls[i].place == 0 && calls[i].step == calls[i - 1].step;
  };
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (!follows_the_end(i)) buffers_.wrap_halos(calls[i]);
    if (follows_the_end(i + 1)) buffers_.wrap_halos(calls[i + 1]);
    const bool counts = calls[i].step + 1 == laid_.steps;
    launch(calls[i], counts ? std::optional(partial++) : std::nullopt);
  }
}

std::optional<std::pair<std::size_t, piece_of_chunk>> step_run::leaving_with(
    std::size_t ticket) const {
  if (!opening_calls_.empty() || ticket + 1 < pieces_) return std::nullopt;
  return std::pair((ticket + 1) / pieces_ - 1, piece_of_chunk{(ticket + 1) % pieces_, pieces_});
}

partial_range step_run::partials_of(std::size_t part) const {
  if (laid_.result_set_bytes == 0) return {};
  std::vector<row_stretch> calls;
  wave_.list_calls(part, calls);
  const auto counts = [&](const row_stretch& each) { return each.step + 1 == laid_.steps; };
  return {part % laid_.division.slots * laid_.partials_a_slot,
          static_cast<std::size_t>(std::count_if(calls.begin(), calls.end(), counts))};
}

void step_run::list_downloads(std::size_t ticket, std::vector<segment>& downloads) {
  const auto leaving = leaving_with(ticket);
  if (!leaving) return;
  const auto& [part, piece] = *leaving;
  if (has_called_ && first_step_in_place_ != too_large) note_writing();
  wave_.list_departures(part, piece, stretches_);
  buffers_.list_downloads(stretches_, piece.number == 0 ? partials_of(part) : partial_range{},
                          ticket + 1 == flow_.parts, downloads);
}

void step_run::finish_part(std::size_t ticket) {
  const auto leaving = leaving_with(ticket);
  if (!leaving) return;
  const auto& [part, piece] = *leaving;
  const function_scope inside(machine_.device);
  buffers_.combine(piece.number == 0 ? partials_of(part) : partial_range{},
                   ticket + 1 == flow_.parts);
  const job_data& source = *job_->source;
  if (queued_ || !source.progress || piece.number + 1 != pieces_) return;
  const std::size_t done = laid_.steps_before + wave_.steps_done(part);
  if (std::exchange(steps_told_, done) != done) source.progress(done, source.steps);
}

}  // namespace xferkit::detail
