#include "run/cpu_share.hpp"

#include <utility>

#include "run/function_scope.hpp"

namespace xferkit::detail {

void cpu_share::start(run_state& run, std::size_t threads) {
  if (threads == 0) return;
  run_ = &run;
  workers_.post(urgency::compute, {serve, this, 0, threads, &pending_}, 1);
}

void cpu_share::serve(const void* self, std::size_t index, std::size_t /*count*/) {
  auto& share = *static_cast<cpu_share*>(const_cast<void*>(self));
  const function_scope inside(share.device_);
  share.workers_.unconfined([&] {
    try {
      host_caller().take_chunks(*share.run_, index, *share.run_->job->source->cpu);
    } catch (...) {
      share.run_->abandon_chunks();
      const std::lock_guard lock(share.mutex_);
      if (!share.failure_) share.failure_ = std::current_exception();
    }
  });
}

std::exception_ptr cpu_share::finish() noexcept {
  workers_.finish(pending_, urgency::compute);
  return std::exchange(failure_, nullptr);
}

}  // namespace xferkit::detail
