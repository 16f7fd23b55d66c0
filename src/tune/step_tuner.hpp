#pragma once

#include "plan/step_planner.hpp"
#include "tune/tuner.hpp"

namespace xferkit::detail {

/// `tune` for a job with steps. It checks a few steps in chunks against the same steps in one
/// piece, and times plans on a few trips. Both work on copies of the first items, so neither grows
/// with the job. What it disproves goes into `found`, even if it then throws.
[[nodiscard]] tuning_result tune_steps(const bound_job& job, const tune_options& options,
                                       engine& machine, const plan_chooser& chooser,
                                       job_findings& found);

}  // namespace xferkit::detail
