#include "run/job_run.hpp"

#include <optional>
#include <utility>

#include "job/bind.hpp"
#include "memory/pinning.hpp"
#include "platform/trace_range.hpp"
#include "run/engine.hpp"
#include "run/function_scope.hpp"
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

void lay_out_within_budgets(const bound_job& job, const schedule& planned, engine& machine,
                            const layout_scope& scope, layout& laid) {
  if (!planned.contender.empty()) find_contender(*job.source, planned.contender);
  lay_out(job, planned, machine.device.description, scope, laid);
  by_kind<std::size_t> need = laid.flow.need;
  // Scratch memory gives way to a run that needs its room.
  std::size_t& on_device = need[memory_kind::device];
  if (on_device > machine.memory.room(memory_kind::device)) {
    on_device -= std::min(on_device, machine.temporaries.held());
  }
  machine.pool.check(need);
  if (laid.managed_in_place != 0) {
    machine.memory.source()->require_managed_room(laid.managed_in_place +
                                                  need[memory_kind::managed]);
  }
}

}  // namespace

layout check_schedule(const bound_job& job, const schedule& planned, engine& machine) {
  layout laid;
  lay_out_within_budgets(job, planned, machine, {}, laid);
  return laid;
}

job_run::job_run(engine& machine)
    : machine_(machine),
      whole_call_(machine.device, machine.temporaries, state_),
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

void job_run::acquire(const schedule& planned, std::optional<queue> stream) {
  const std::size_t allocations = machine_.pool.allocations();
  state_.memory = {};
  lay_out_within_budgets(job_, planned, machine_, {stream.has_value()}, state_.laid);
  machine_.balance_device_memory(shape().need[memory_kind::device]);
  state_.memory =
      stream ? machine_.moves.prepare_queued(shape(), *stream) : machine_.moves.prepare(shape());
  outcome_.allocated = outcome_.allocated || machine_.pool.allocations() != allocations;
  while (slots_.size() < shape().slots) {
    slots_.emplace_back(machine_.device, machine_.temporaries, state_, slots_.size());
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
  const auto index = state_.claim_chunk();
  if (!index) return false;
  slot(ticket).assign(*index, ticket == 0);
  slot(ticket).list_uploads(uploads);
  return true;
}

// In a queued run the slot has long been given to a later chunk, but the device takes them all.
void job_run::finish_part(std::size_t ticket) {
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
      job_.items == 0 || job_.device_function == nullptr || state_.observer != nullptr) {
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
  if (machine_.order.default_streams_may_be_busy())
    machine_.order.follow(queue::compute, queue::per_thread);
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
  if (planned.cpu_threads == 0)
    return helpers.lead(planned.threads, [this] { machine_.moves.move(*this); });
  // Not on the OpenMP team: a `.cpu` function may have parallel regions of its own.
  helpers.employ(planned.threads);
  cpu_.start(state_, std::min(state_.laid.host_callers, helpers.employed()));
  if (state_.laid.uses_device) machine_.moves.move(*this);
  if (const std::exception_ptr failure = cpu_.finish()) std::rethrow_exception(failure);
}

void job_run::run_laid_out(const schedule& planned) {
  acquire(planned);
  machine_.order.wait_for_default_streams();
  register_buffers(planned);
  state_.results.reset(job_, state_.laid, state_.memory[memory_kind::pageable]);
  for (std::size_t i = 0; i < job_.buffers.size(); ++i) {
    const view& data = job_.buffers[i].data;
    if (state_.laid.buffers[i].way.read_mostly)
      advice_.give(data.base(), data.extent(0, job_.buffers[i].bytes));
  }
  outcome_.started = true;
  planned.contender.empty() ? run_chunks(planned) : run_contender(planned.contender);
  const drain_on_failure guard(*machine_.device.queues);
  advice_.withdraw(true);
  state_.results.deliver();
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
  state_.next_chunk.store(0, std::memory_order_relaxed);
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

void job_run::enqueue(const schedule& planned, const plan& name, queue stream) {
  attempt(name, nullptr, [&] {
    try {
      if (can_queue(job_, planned, machine_.info.capabilities)) {
        acquire(planned, stream);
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
