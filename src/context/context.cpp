#include <xferkit/context.hpp>

#include <utility>

#include "context/context_state.hpp"
#include "job/bind.hpp"
#include "plan/step_planner.hpp"
#include "util/atomic_file.hpp"

namespace xferkit {
namespace {

using detail::context_lock;
using detail::context_state;

std::shared_ptr<context_state> make_state(detail::backend opened, const context_options& options) {
  const detail::uncancellable whole;
  return {new context_state(std::move(opened), options), [](context_state* state) {
            const detail::uncancellable ending;
            // A forked child lacks its threads, and a function that ends the process runs on one.
            if (!state->process.forked() && !state->is_calling_this_thread()) delete state;
          }};
}

std::optional<detail::queue> queue_after(after earlier) {
  return earlier.stream != nullptr ? std::optional(detail::queue_of(earlier.stream)) : std::nullopt;
}

void run_bound(const context_lock& mine, detail::job_run& current, const plan* chosen,
               std::optional<detail::queue> stream = {}) {
  if (!detail::has_steps(*current.job().source)) return mine->plans.run(current, chosen, stream);
  detail::step_planner(mine->machine, mine->records)
      .run({current.shared_from_this(), &current.job()}, chosen, stream);
}

std::shared_ptr<detail::submitted_run> start_run(const std::shared_ptr<context_state>& state,
                                                 const any_job& work, std::optional<plan> chosen,
                                                 after earlier) {
  detail::engine& machine = detail::callable(state.get()).machine;
  const detail::device_scope scope(*machine.device.memory);
  machine.device.queues->throw_pending_error();
  // Members end in reverse order, so the marks go before the context that they came from.
  struct task {
    std::shared_ptr<context_state> state;
    std::vector<detail::stream_order::mark> earlier_work;
    any_job work;
    std::optional<plan> chosen;

    void operator()() const {
      context_lock mine(state.get(), context_lock::order::at_once);
      for (const auto& mark : earlier_work) mine->machine.device.queues->await(*mark);
      run_bound(mine, mine.bind(work), chosen ? &*chosen : nullptr);
    }
  } added{state, {}, work, std::move(chosen)};
  added.earlier_work.push_back(machine.order.mark_end_of_default_streams());
  if (const auto stream = queue_after(earlier)) {
    machine.order.refuse_capture(*stream);
    added.earlier_work.push_back(machine.order.mark_end_of(*stream));
  }
  return state->submissions.add(std::move(added));
}

void queue_run(context_state* state, const any_job& work, const plan* chosen, stream_t stream) {
  // The stream may be writing offsets or indices.
  const bool waits = detail::reads_host_memory_to_bind(detail::access::data_of(work));
  context_lock mine(state, work, waits ? std::optional(detail::queue_of(stream)) : std::nullopt);
  run_bound(mine, mine.bind_copy(work, detail::queue_of(stream)), chosen, detail::queue_of(stream));
}

}  // namespace

context::context() : context(context_options{}) {}

context::context(const context_options& options)
    : state_(make_state(detail::open_cuda(options.device, options.allocator), options)) {}

context::context(const host_device& device, const context_options& options)
    : state_(make_state(detail::open_host(device, options.allocator), options)) {}

context::context(context&&) noexcept = default;

context& context::operator=(context&& other) noexcept {
  if (state_) state_->wait_if_possible();
  state_ = std::move(other.state_);
  return *this;
}

context::~context() {
  if (state_) state_->wait_if_possible();
}

void context::run(const any_job& work, after earlier) {
  context_lock mine(state_.get(), work, queue_after(earlier));
  run_bound(mine, mine.bind(work), nullptr);
}

void context::run(const any_job& work, const plan& chosen, after earlier) {
  context_lock mine(state_.get(), work, queue_after(earlier));
  run_bound(mine, mine.bind(work), &chosen);
}

void context::run_async(const any_job& work, stream_t stream) {
  queue_run(state_.get(), work, nullptr, stream);
}

void context::run_async(const any_job& work, const plan& chosen, stream_t stream) {
  queue_run(state_.get(), work, &chosen, stream);
}

void context::synchronize() {
  const auto state = state_;  // A job that ends here may have been the last to hold this context.
  detail::context_use(state.get())->machine.moves.finish_all();
  context_lock(state.get(), context_lock::order::at_once)->machine.moves.throw_late_failure();
}

submission context::submit(const any_job& work, after earlier) {
  return submission(start_run(state_, work, std::nullopt, earlier));
}

submission context::submit(const any_job& work, const plan& chosen, after earlier) {
  return submission(start_run(state_, work, chosen, earlier));
}

report context::tune(const any_job& work, const tune_options& options) {
  context_lock mine(state_.get());
  detail::consensus alone;
  return mine->decisions.tune(mine.bind(work).job(), options, alone);
}

report context::tune_once(const any_job& work, const tune_options& options) {
  context_lock mine(state_.get());
  const detail::bound_job& bound = mine.bind(work).job();
  if (auto recalled = mine->decisions.recall(bound, options)) return std::move(*recalled);
  detail::consensus alone;
  return mine->decisions.tune(bound, options, alone);
}

plan context::plan_for(const any_job& work) {
  context_lock mine(state_.get());
  const detail::bound_job& bound = mine.bind(work).job();
  if (detail::has_steps(*bound.source))
    return detail::step_planner(mine->machine, mine->records).plan_for(bound);
  const detail::job_record& known = mine->records.of(bound);
  const bool looks_first = known.awaits_inputs && known.stand_in_runs == 0;
  return looks_first ? mine->records.default_plan(bound, {known.found}, true) : known.next_plan();
}

std::optional<report> context::online_report(const any_job& work) {
  context_lock mine(state_.get());
  return mine->decisions.online_report(mine.bind(work).job());
}

void context::export_decisions(const std::string& path) {
  const context_lock mine(state_.get());
  detail::write_file_atomically(path, detail::decisions_text(mine->records.decisions()));
}

void context::add_policy(std::shared_ptr<const policy> added) {
  context_lock(state_.get())->records.add_policy(std::move(added));
}

const device_info& context::device() const {
  return detail::usable(state_.get()).machine.info;
}

stream_t context::stream() const {
  return detail::usable(state_.get()).machine.device.queues->stream();
}

std::size_t context::held(memory_kind kind) const {
  return context_lock(state_.get())->machine.held(kind);
}

void context::release_memory() {
  const context_lock mine(state_.get());
  for (const memory_kind kind : detail::all_memory_kinds) mine->machine.release_memory(kind);
  mine->machine.memory.source()->empty_pool();
}

}  // namespace xferkit
