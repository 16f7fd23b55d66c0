#pragma once

#include "inject/libraries.hpp"
#include "power/counters.hpp"

namespace xferkit::power {

/// Counts kernel launches from now until the process ends. Returns false, having noted why, if
/// CUPTI is not this library's to use.
[[nodiscard]] bool count_launches(const cupti_functions& cupti, const driver_functions& driver,
                                  shared_counters& counters);

}  // namespace xferkit::power
