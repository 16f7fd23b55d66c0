#pragma once

#include <xferkit/report.hpp>

#include <vector>

#include "system/sensors.hpp"
#include "tune/proposals.hpp"
#include "tune/sampler.hpp"

namespace xferkit::detail {

/// Measures the joules of the baseline and of the likely winners among ranked candidates.
void measure_energy(std::vector<candidate>& ranked, trial& data, const proposer& plans,
                    const sensors& meters, sampler& timer);

/// Puts the candidates that have joules first, best first by the objective. The baseline gives E0
/// and t0. False, with the order as it was, if that or the fastest candidate has no joules.
[[nodiscard]] bool rank_by_energy(std::vector<candidate>& ranked, objective goal, double eds_k);

}  // namespace xferkit::detail
