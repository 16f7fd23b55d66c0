#include "power/watch.hpp"

#include "power/capping.hpp"
#include "power/energy_meter.hpp"
#include "power/injection.hpp"
#include "util/process.hpp"

namespace xferkit::power {
namespace {

void add_counts(const injection& counts, run_summary& summary) {
  const shared_counters& counters = counts.counters();
  summary.notes = counts.caveats();
  if (counters.attached == 0) return;
  summary.launches = counters.launches;
  if (counters.has(gap::no_copy_records)) return;
  auto& copies = summary.copies.emplace();
  for (std::size_t kind = 0; kind < copy_kind_count; ++kind) {
    const copy_counters& counted = counters.copies[kind];
    copies[kind] = {counted.count, counted.bytes, static_cast<double>(counted.nanoseconds) / 1e9};
  }
}

}  // namespace

run_summary watch(const watch_request& request) {
  using launch::child_process;
  using event = child_process::event;

  // The meter starts CUDA and NVML, which have threads and may set variables, so it comes last.
  child_process child(request.program);
  const injection counts;
  const std::vector<std::string> environment = counts.environment();
  std::optional<capping> caps;
  if (request.apply) caps.emplace(request.options, counts);
  energy_meter meter(request.options.device);

  meter.begin();
  const detail::stopwatch clock;
  child.start(environment);
  for (event next = event::none; next != event::ended; next = child.wait()) {
    if (!caps) {
      if (next == event::suspending) child_process::suspend_self();
    } else if (next == event::suspending) {
      caps->around(child_process::suspend_self);
    } else if (next == event::interrupted) {
      caps->interrupt();
    } else {
      caps->attend(meter, clock.seconds());
    }
  }

  run_summary summary{request.program, child.outcome(), clock.seconds()};
  add_counts(counts, summary);
  meter.finish(counts, summary);
  if (caps) caps->finish(summary);
  return summary;
}

}  // namespace xferkit::power
