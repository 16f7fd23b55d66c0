#include "tune/verify/verifier.hpp"

#include <algorithm>

#include "platform/trace_range.hpp"

namespace xferkit::detail {

bool is_whole_and_copied(const schedule& planned) {
  return planned.chunk_bytes == 0 && planned.cpu_threads == 0 && planned.contender.empty() &&
         std::all_of(planned.routes.begin(), planned.routes.end(),
                     [](const route& way) { return way.view == kernel_view::copied; });
}

verifier::verifier(working_copy& data, const arranged_plan& whole, engine& machine, sampler& timer,
                   event_stock& events)
    : data_(data), machine_(machine), timer_(timer), events_(events) {
  const trace_range traced("whole-buffer runs");
  poisoner first(*machine.device.queues, events, first_poison);
  whole_seconds_ = timer.run_watched(data, whole, first_poison, first);
  kernel_seconds_ = first_kernel_seconds_ = first.kernel_seconds().value_or(0);
  reference_.emplace(data, machine);
  if (timer.out_of_time()) return;

  stream_probe second(machine, events, second_poison);
  whole_seconds_ = timer.run_watched(data, whole, second_poison, second);
  kernel_seconds_ = std::min(kernel_seconds_, second.kernel_seconds().value_or(0));
  synchronises_ = second.saw_synchronising();
  if (second.saw_another_stream()) {
    throw job_error(
        errc::wrong_result, *data.job().source,
        "the function works on a stream of its own, which waits for no upload and holds "
        "back no download; launch on c.stream, and bind library handles to it");
  }
  self_difference_ = reference_->confirm(data);
}

verifier::verdict verifier::verify(const arranged_plan& way) {
  poisoner watcher(*machine_.device.queues, events_, second_poison);
  const double seconds = timer_.run_watched(data_, way, second_poison, watcher);
  if (is_whole_and_copied(way.schedule)) {
    kernel_seconds_ = std::min(kernel_seconds_, watcher.kernel_seconds().value_or(0));
  }
  return {self_difference_.empty() ? reference_->compare(data_) : std::string(), seconds};
}

double verifier::first_call_seconds() const {
  return first_kernel_seconds_ - kernel_seconds_;
}

}  // namespace xferkit::detail
