// The library that CUDA_INJECTION64_PATH names. It is a guest in someone else's program: it prints
// nothing, and whatever goes wrong only leaves a note in the counters.

#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "inject/copies.hpp"
#include "inject/launches.hpp"
#include "launch/map_counters.hpp"

namespace xferkit::power {
namespace {

void attach() {
  auto* counters = launch::map_counters<shared_counters>(counters_variable);
  if (counters == nullptr) return;
  const std::optional<cupti_functions> cupti = load_cupti();
  const std::optional<driver_functions> driver = load_driver();
  if (!cupti || !driver) {
    counters->note(cupti ? gap::cupti_refused : gap::no_cupti);
  } else if (count_launches(*cupti, *driver, *counters)) {
    ++counters->attached;
    count_copies(*cupti, *counters);
  }
}

}  // namespace
}  // namespace xferkit::power

/// The driver calls this as it starts. 1 lets it go on.
// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  static std::atomic<bool> started{false};
  try {
    if (!started.exchange(true)) xferkit::power::attach();
  } catch (...) {
    // The program runs uncounted, which the command reports.
  }
  return 1;
}
