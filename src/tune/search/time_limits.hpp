#pragma once

#include <xferkit/options.hpp>

#include <algorithm>
#include <limits>

namespace xferkit::detail::time_limits {

// How one call of `tune` shares out its time. A search that settles sooner ends sooner.

// Shares of the allowance.
inline constexpr double exploring_ends = 0.55;  ///< No further neighbour is tried.
inline constexpr double timing_ends = 0.75;     ///< The final takes only the turns that it must.
inline constexpr double advice_ends = 0.9;      ///< No further buffer is timed on the device.

/// The seconds that tuning aims to end within, if the best plan so far takes `run_seconds`.
[[nodiscard]] inline double allowance(const tune_options& options, double run_seconds) {
  constexpr double usual_seconds = 1.45;
  constexpr double usual_runs = 70;
  if (options.exhaustive) return std::numeric_limits<double>::infinity();
  return options.budget_seconds.value_or(std::max(usual_seconds, usual_runs * run_seconds));
}

}  // namespace xferkit::detail::time_limits
