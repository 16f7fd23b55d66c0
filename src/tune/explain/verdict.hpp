#pragma once

#include <xferkit/policy.hpp>
#include <xferkit/report.hpp>

#include "plan/cost_model.hpp"

namespace xferkit::detail {

/// Fills in a report's floor, bottleneck and verdict, from its figures and its winner's schedule.
void explain(report& found, const schedule& winner, const job_shape& shape,
             const machine_rates& rates);

}  // namespace xferkit::detail
