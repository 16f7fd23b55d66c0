#include "run/job_run.hpp"

#include <optional>
#include <utility>

#include "job/bind.hpp"
#include "job/chunking.hpp"
#include "job/shape.hpp"
#include "memory/pinning.hpp"
#include "platform/trace_range.hpp"
#include "run/engine.hpp"
#include "run/function_scope.hpp"
#include "util/arithmetic.hpp"
#include "util/process.hpp"
#include "util/text.hpp"

namespace xferkit::detail {
namespace {

chunk_function& find_contender(const job_data& job, const std::string& name) {
  for (const named_function& entry : job.contenders) {
    if (entry.name == name) return *entry.function;
  }
  throw error(errc::invalid_argument, "the job has no contender named " + quote(name));
}

activity::lane lane_of(direction way) {
  return way == direction::up ? activity::lane::upload : activity::lane::download;
}

/// The plan that a queued run follows in this one's place: it stages where this would block.
plan as_queued(const plan& name) {
  if (name.policy() != "pageable") return name.without("via");
  plan staged = plan("pipelined").with("chunk", name.setting("chunk").value_or("0"));
  return staged.with_number("depth", 1).with_number("threads", 1);
}

}  // namespace

job_run::job_run(engine& machine)
    : machine_(machine),
      scratch_(machine.temporaries, machine.pool),
      whole_call_(machine.device, scratch_, state_),
      cpu_(machine.device, machine.workers),
      advice_(machine.device) {
  state_.job = &job_;
}

void job_run::bind(const job_data& job) {
  detail::bind(job, machine_.device, machine_.workers, job_);
}

void job_run::bind(std::shared_ptr<const job_data> job) {
  kept_job_ = std::move(job);
  bind(*kept_job_);
}

std::shared_ptr<const job_data> job_run::release_job() {
  scratch_.reset();
  state_.may_spill = false;
  return std::move(kept_job_);
}

void job_run::allow_spilling() {
  state_.may_spill = machine_.info.capabilities.mapping;
}

void job_run::spill_from_the_start() {
  const bool can_be_cut =
      why_unsplittable(job_, machine_.info.capabilities).empty() && why_chunks_round(job_).empty();
  if (state_.may_spill && can_be_cut) scratch_.allow();
}

void job_run::acquire(const schedule& planned, const layout_scope& scope, queue stream) {
  const std::size_t allocations = machine_.pool.allocations();
  state_.memory = {};
  if (!planned.contender.empty()) find_contender(*job_.source, planned.contender);
  lay_out_within_budgets(job_, planned, machine_, scope, state_.laid);
  if (scope.queued) require_scratch_room(job_, state_.laid, machine_);
  reserve_scratch(expected_scratch(job_, state_.laid, machine_.temporaries),
                  shape().need[memory_kind::device], machine_);
  machine_.balance_device_memory(shape().need[memory_kind::device]);
  state_.memory = scope.queued ? machine_.moves.prepare_queued(shape(), stream)
                               : machine_.moves.prepare(shape());
  state_.next_chunk.store(0, std::memory_order_relaxed);
  wanted_parts_ = too_large;
  outcome_.allocated = outcome_.allocated || machine_.pool.allocations() != allocations;
  while (slots_.size() < shape().slots) {
    slots_.emplace_back(machine_.device, scratch_, state_, slots_.size());
  }
  state_.on_device.resize(job_.buffers.size());
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) {
    const bound_buffer& buffer = job_.buffers[i];
    const buffer_layout& at = state_.laid.buffers[i];
    if (at.way.host == host_access::registered) continue;
    state_.on_device[i] = at.pageable ? buffer.data.base() : buffer.on_device;
  }
}

void job_run::warm_up(const schedule& planned) {
  acquire(planned);
  state_.memory = {};
}

void job_run::register_buffers(const schedule& planned) {
  std::optional<schedule> fallback;
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) {
    const bound_buffer& buffer = job_.buffers[i];
    if (state_.laid.buffers[i].way.host != host_access::registered) continue;
    const byte_span span = buffer.part(0, job_.items);
    state_.on_device[i] = buffer.data.base();  // If the part is empty, any address will do.
    if (span.size() == 0) continue;
    const std::byte* first = buffer.data.at(span.first);
    try {
      pins_.push_back(pin(machine_.memory.source(), first,
                          buffer.data.extent(span.first, span.size()), !buffer.is_written(),
                          pinned_by::run));
      state_.on_device[i] =
          machine_.device.memory->probe(first).on_device - buffer.data.distance(span.first);
    } catch (const error& failure) {
      if (failure.details().sticky) throw;
      outcome_.registration_failure = "buffer " + buffer_label(*job_.source, *buffer.declared) +
                                      " cannot be registered: " + failure.cause();
      if (!fallback) fallback = planned;
      fallback->routes[i].host = host_access::staged;
    }
  }
  if (fallback) acquire(*fallback);
}

bool job_run::open_part(std::size_t ticket, std::vector<segment>& uploads) {
  const auto index = ticket < wanted_parts_ ? state_.claim_chunk() : std::nullopt;
  if (!index) return false;
  slot(ticket).assign(*index, ticket == 0);
  slot(ticket).list_uploads(uploads);
  return true;
}

void job_run::compute(std::size_t ticket) {
  if (ticket >= wanted_parts_) return;
  if (pacer_ == nullptr || !pacer_->watches()) return slot(ticket).launch();
  machine_.order.wait_for(queue::compute);
  const stopwatch clock;
  slot(ticket).launch();
  const double host_seconds = clock.seconds();
  machine_.order.wait_for(queue::compute);
  const double seconds = clock.seconds();
  const std::vector<std::size_t>& bounds = state_.laid.bounds;
  const std::size_t bytes = weight_of(job_, bounds[ticket], bounds[ticket + 1]);
  if (!pacer_->goes_on({bytes, seconds, host_seconds}, bounds[ticket + 1]))
    wanted_parts_ = ticket + 1;
}

// In a queued run the slot has long been given to a later chunk, but the device takes them all.
void job_run::finish_part(std::size_t ticket) {
  if (ticket >= wanted_parts_) return;
  if (!state_.queued) return state_.results.add(slot(ticket).chunk_index(), ticket % shape().slots);
  const function_scope inside(machine_.device);
  state_.results.add(ticket, ticket % shape().slots);
  if (ticket + 1 == shape().parts) state_.results.deliver();
}

void job_run::entering(direction way, queue on, std::size_t ticket) {
  if (state_.observer != nullptr)
    state_.observer->entering(lane_of(way), on, slot(ticket).chunk_index());
}

void job_run::leaving(direction way, queue on) {
  if (state_.observer != nullptr) state_.observer->leaving(lane_of(way), on);
}

std::exception_ptr job_run::late_failure() const {
  return state_.failed_late ? state_.late_failure : nullptr;
}

error job_run::explain(const error& failure) const {
  return in_context(failure, *job_.source, as_queued(queued_plan_), true);
}

// The short cut for a run with nothing to move: one chunk, with every buffer mapped or on the
// device. Such a run can take ten microseconds, so working out a layout would show.
bool job_run::try_launch_in_place(const schedule& planned) {
  if (planned.chunk_bytes != 0 || planned.cpu_threads != 0 || !planned.contender.empty() ||
      job_.items == 0 || job_.items > job_.source->most_items || job_.device_function == nullptr ||
      state_.observer != nullptr) {
    return false;
  }
  check_form(job_, planned);
  whole_call_.assign({0, job_.items, job_.source->items});
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) {
    const bound_buffer& buffer = job_.buffers[i];
    const settled_route at =
        settle_route(job_, buffer, planned.routes[i], machine_.device.description);
    if (at.window || at.migrates || at.way.host != host_access::direct) return false;
    whole_call_.arguments[i] = buffer.in_place(buffer.on_device, buffer.part(0, job_.items));
  }
  machine_.order.wait_for_default_streams();
  outcome_.started = true;
  note_writing();
  const drain_on_failure guard(*machine_.device.queues);
  machine_.device.queues->launch(whole_call_);
  machine_.order.wait_for(queue::compute);
  return true;
}

void job_run::run_contender(const std::string& name) {
  device_queues& queues = *machine_.device.queues;
  const drain_on_failure guard(queues);
  queues.synchronize(queue::compute);  // Queued runs may be using the scratch memory.
  machine_.temporaries.begin_chunk();
  const function_scope inside(machine_.device);
  host_caller().take_chunks(state_, 0, find_contender(*job_.source, name), queues.stream(),
                            &machine_.temporaries);
  queues.throw_pending_error();
  queues.synchronize(queue::compute);
}

void job_run::run_chunks(const schedule& planned) {
  team& helpers = machine_.workers;
  helpers.employ(planned.threads);
  if (planned.cpu_threads == 0) return machine_.moves.move(*this);
  cpu_.start(state_, std::min(state_.laid.host_callers, helpers.employed()));
  if (state_.laid.uses_device) machine_.moves.move(*this);
  if (const std::exception_ptr failure = cpu_.finish()) std::rethrow_exception(failure);
}

void job_run::start(const schedule& planned, const layout_scope& scope) {
  acquire(planned, scope);
  machine_.order.wait_for_default_streams();
  register_buffers(planned);
  state_.results.reset(job_, state_.laid, state_.memory[memory_kind::pageable]);
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) {
    const view& data = job_.buffers[i].data;
    if (state_.laid.buffers[i].way.read_mostly)
      advice_.give(data.base(), data.extent(0, job_.buffers[i].bytes));
  }
  outcome_.started = true;
}

void job_run::finish() {
  const drain_on_failure guard(*machine_.device.queues);
  advice_.withdraw(true);
  state_.results.deliver();
}

void job_run::run_laid_out(const schedule& planned) {
  start(planned);
  planned.contender.empty() ? run_chunks(planned) : run_contender(planned.contender);
  finish();
}

void job_run::change_leg(leg& current, std::size_t begin) {
  state_.results.set_aside();
  std::optional<leg> next = pacer_->next_leg(begin, 0);
  for (std::size_t refusals = 1;; ++refusals) {
    current = std::move(next.value());
    try {
      acquire(current.planned, {false, begin, current.first_chunk_only});
      return state_.results.carry_on(state_.memory[memory_kind::pageable]);
    } catch (const error& failure) {
      if (!is_refusal(failure)) throw;
      next = pacer_->next_leg(begin, refusals);
      if (!next) throw;
    }
  }
}

void job_run::clean_up() noexcept {
  if (!state_.queued) state_.abandon_chunks();
  static_cast<void>(cpu_.finish());
  advice_.withdraw(false);
  pins_.clear();
  state_.memory = {};
}

template <class Attempt>
void job_run::attempt(const plan& name, run_observer* observer, const Attempt& body) {
  const trace_range traced(job_.source->name.c_str());
  outcome_ = {};
  state_.observer = observer;
  pacer_ = nullptr;
  state_.outputs_written.store(false, std::memory_order_relaxed);
  state_.queued = false;
  state_.failed_late.store(false, std::memory_order_relaxed);
  try {
    body();
  } catch (const error& failure) {
    clean_up();
    throw in_context(failure, *job_.source, state_.queued ? as_queued(name) : name,
                     state_.outputs_written);
  } catch (...) {
    clean_up();
    throw;
  }
  clean_up();
}

void job_run::execute(const schedule& planned, const plan& name, run_observer* observer) {
  attempt(name, observer, [&] {
    if (!try_launch_in_place(planned)) run_laid_out(planned);
  });
}

void job_run::execute(pacer& pace) {
  leg current = pace.next_leg(0, 0).value();
  if (current.first_chunk_only) scratch_.reset();  // That chunk is about the smallest.
  attempt(current.name, nullptr, [&] {
    pacer_ = &pace;
    start(current.planned, {false, 0, current.first_chunk_only});
    while (true) {
      run_chunks(current.planned);
      const std::size_t end = state_.laid.bounds[std::min(wanted_parts_, state_.laid.chunks())];
      if (end == job_.items) return finish();
      change_leg(current, end);
    }
  });
}

void job_run::enqueue(const schedule& planned, const plan& name, queue stream) {
  attempt(name, nullptr, [&] {
    try {
      if (can_queue(job_, planned, machine_.info.capabilities)) {
        acquire(planned, {true}, stream);
        state_.queued = true;
      }
    } catch (const error& failure) {
      // The schedule as it was given may need less.
      if (failure.code() != errc::out_of_memory) throw;
    }
    if (!state_.queued) {
      machine_.order.wait_for(stream);
      return run_laid_out(planned);
    }
    queued_plan_ = name;
    state_.results.reset(job_, state_.laid, state_.memory[memory_kind::pageable]);
    outcome_.started = true;
    machine_.moves.enqueue(shared_from_this(), state_.memory, stream);
  });
}

}  // namespace xferkit::detail
