#pragma once

#include "preload/counters.hpp"
#include "run/outcome.hpp"

namespace xferkit::run {

/// Adds what the program's processes have counted. `seen.analysed` must be set.
void read_counters(const preload::shared_counters& counters, outcome& seen);

}  // namespace xferkit::run
