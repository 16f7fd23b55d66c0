#pragma once

#include "plan/cost_model.hpp"
#include "run/engine.hpp"

namespace xferkit::detail {

/// Measures the link, the cost of calls and the host's copying, in under a tenth of a second.
/// Gives the defaults if the budgets leave no room to measure in.
[[nodiscard]] machine_rates calibrate(engine& machine);

}  // namespace xferkit::detail
