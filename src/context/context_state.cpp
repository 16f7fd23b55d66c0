#include "context/context_state.hpp"

#include <xferkit/memory.hpp>

#include "job/bind.hpp"
#include "run/function_scope.hpp"

namespace xferkit::detail {
namespace {

context_state& when_free(context_state* state, context_use::order when) {
  context_state& checked = callable(state);
  if (when == context_use::order::after_submissions) checked.submissions.runs().wait_for_all();
  return checked;
}

context_state* after_waiting(context_state* state, const any_job& work,
                             std::optional<queue> earlier) {
  if (!earlier) return state;
  const context_use mine(state);
  try {
    mine->machine.order.refuse_capture(*earlier);
    mine->machine.order.wait_for(*earlier);
  } catch (const error& failure) {
    throw in_context(failure, access::data_of(work), plan());
  }
  return state;
}

}  // namespace

context_state& usable(context_state* state) {
  if (state == nullptr) throw error(errc::invalid_argument, "the context has been moved from");
  if (state->process.forked()) {
    throw error(errc::unsupported, "a forked child cannot use its parent's context");
  }
  return *state;
}

std::shared_ptr<memory_source> source_of(const context& owner) {
  return access::state_of(owner).machine.memory.source();
}

context_state& callable(context_state* state) {
  if (usable(state).is_calling_this_thread()) {
    throw error(errc::invalid_argument,
                "a job's function must not call its own context, and nor must an allocator or a "
                "callback of tune");
  }
  return *state;
}

bool context_state::is_calling_this_thread() const {
  return holder_.load(std::memory_order_relaxed) == std::this_thread::get_id() ||
         function_scope::is_inside(&machine.device);
}

void context_state::wait_if_possible() noexcept {
  if (process.forked() || is_calling_this_thread()) return;
  const uncancellable whole;
  submissions.runs().wait_for_all();
  if (!machine.moves.has_queued()) return;
  // A reset has ended the device's work.
  if (const device_scope scope{*machine.device.memory, std::nothrow}) machine.moves.finish_all();
}

context_use::context_use(context_state* state, order when)
    : state_(when_free(state, when)), scope_(*state_.machine.device.memory) {}

context_lock::context_lock(context_state* state, const any_job& work, std::optional<queue> earlier)
    : context_lock(after_waiting(state, work, earlier)) {}

context_lock::context_lock(context_state* state, order when)
    : state_(when_free(state, when)), lock_(state_.mutex_), scope_(*state_.machine.device.memory) {
  state_.holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
}

context_lock::~context_lock() {
  run_.reset();
  ended_jobs_ = state_.machine.release_ended_jobs();
  state_.holder_.store({}, std::memory_order_relaxed);
}

template <class Bind>
job_run& context_lock::bind_checked(const job_data& job, const Bind& bind_run) try {
  engine& machine = state_.machine;
  machine.device.queues->throw_pending_error();
  run_ = machine.new_run();
  bind_run();
  return *run_;
} catch (const error& failure) {
  throw in_context(failure, job, plan());
}

job_run& context_lock::bind(const any_job& work) {
  const job_data& job = access::data_of(work);
  return bind_checked(job, [&] {
    if (reads_host_memory_to_bind(job)) state_.machine.order.wait_for_default_streams();
    run_->bind(job);
  });
}

job_run& context_lock::bind_copy(const any_job& work, queue stream) {
  const job_data& job = access::data_of(work);
  return bind_checked(job, [&] {
    for (const queue used : {stream, queue::compute}) state_.machine.order.refuse_capture(used);
    run_->bind(std::make_shared<const job_data>(job));
  });
}

}  // namespace xferkit::detail
