#include "run/function_call.hpp"

#include "platform/trace_range.hpp"
#include "run/function_scope.hpp"
#include "run/memory_need.hpp"

namespace xferkit::detail {

void call_function(const bound_job& job, const backend& device, const chunk& part,
                   const argument* arguments, spilling_scratch& source) {
  const trace_range traced("function");
  const function_scope inside(device);
  source.begin_chunk();
  try {
    (*job.device_function)(part, arguments);
  } catch (...) {
    learn_scratch(job, part, source.on_device());
    throw;
  }
  learn_scratch(job, part, source.on_device());
}

void function_call::assign(chunk next) {
  next.stream = device_->queues->stream();
  part = scratch_->serving(next);
  arguments.resize(run_->job->buffers.size());
}

// A refusal in the first call loses nothing, and says more than a run that crawls.
void function_call::invoke() {
  call_function(*run_->job, *device_, part, arguments.data(), *scratch_);
  if (run_->may_spill) scratch_->allow();
}

// Nobody waits for a queued run, so it keeps its failure, and other calls go on.
std::function<void()> function_call::detached() {
  return [call = *this]() mutable {
    run_state& run = *call.run_;
    if (!run.queued) return call.invoke();
    try {
      if (!run.failed_late) call.invoke();
    } catch (...) {
      run.late_failure = std::current_exception();
      run.failed_late = true;
    }
  };
}

}  // namespace xferkit::detail
