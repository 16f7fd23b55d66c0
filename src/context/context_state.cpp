#include "context/context_state.hpp"

#include <xferkit/memory.hpp>

#include "job/bind.hpp"
#include "run/function_scope.hpp"

namespace xferkit::detail {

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

context_state& context_lock::when_free(context_state* state) {
  context_state& checked = usable(state);
  if (checked.holder_.load(std::memory_order_relaxed) == std::this_thread::get_id() ||
      function_scope::is_inside(checked.machine.device)) {
    throw error(errc::invalid_argument, "a job's function must not call its own context");
  }
  checked.submissions.wait_for_all();
  return checked;
}

context_lock::context_lock(context_state* state)
    : state_(when_free(state)), lock_(state_.mutex_), scope_(*state_.machine.device.memory) {
  state_.holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
}

context_lock::~context_lock() {
  state_.holder_.store({}, std::memory_order_relaxed);
}

const bound_job& context_lock::bind(const any_job& work, after earlier) {
  const job_data& job = access::data_of(work);
  engine& machine = state_.machine;
  try {
    machine.device.queues->throw_pending_error();
    if (earlier.stream != nullptr) machine.device.queues->mark_earlier_work(earlier.stream)();

    detail::bind(job, machine.device, machine.workers, state_.bound_);
  } catch (const error& failure) {
    throw in_context(failure, job, plan());
  }
  return state_.bound_;
}

}  // namespace xferkit::detail
