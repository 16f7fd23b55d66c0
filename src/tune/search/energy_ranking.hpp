#pragma once

#include <xferkit/report.hpp>

#include <vector>

#include "plan/proposals.hpp"
#include "platform/sensors.hpp"
#include "tune/sampler.hpp"

namespace xferkit::detail {

/// Ranks a report by an energy objective, or notes why it stays ranked by time.
/// False if another try might succeed where this one did not.
[[nodiscard]] bool weigh_energy(report& found, const tune_options& options, working_copy& data,
                                const proposer& plans, const plan& baseline, const sensors& meters,
                                sampler& timer, bool alone);

/// Puts the candidates that have joules first, best first by the objective. The `plain` plan gives
/// E0 and t0. False, with the order as it was, if that or the fastest candidate has no joules.
[[nodiscard]] bool rank_by_energy(std::vector<candidate>& ranked, const plan& plain, objective goal,
                                  double eds_k);

}  // namespace xferkit::detail
