#pragma once

#include "inject/libraries.hpp"
#include "power/counters.hpp"

namespace xferkit::power {

/// Adds up copies between host and device from now until the process ends. CUPTI hands its records
/// over in batches, the last one at exit.
void count_copies(const cupti_functions& cupti, shared_counters& counters);

}  // namespace xferkit::power
