#pragma once

#include <xferkit/options.hpp>

#include <algorithm>
#include <limits>

namespace xferkit::detail {

/// How one call of `tune` shares out its time, in seconds from its start. A search that settles
/// sooner ends sooner.
struct time_limits {
  /// A plan that takes this long, and is far behind, is not worth a second run.
  static constexpr double long_run_seconds = 20e-3;

  /// `turn_seconds` is the time of a sample of the best plan so far.
  time_limits(const tune_options& options, double turn_seconds) {
    constexpr double usual_seconds = 0.56;
    constexpr double usual_turns = 40;
    const double allowance =
        options.exhaustive
            ? std::numeric_limits<double>::infinity()
            : options.budget_seconds.value_or(std::max(usual_seconds, usual_turns * turn_seconds));
    // The final, the winner's check and the advice each need some turns, however long those are.
    varying_ends = std::min(0.68 * allowance, allowance - 18 * turn_seconds);
    timing_ends = std::min(0.78 * allowance, allowance - 13 * turn_seconds);
    rerouting_ends = (options.budget_seconds ? 0.68 : 0.9) * allowance;
    climbing_ends =
        options.budget_seconds ? rerouting_ends : std::numeric_limits<double>::infinity();
  }

  double varying_ends;  ///< No further thread count or the like is tried: they gain a few percent.
  double timing_ends;   ///< The final takes only the turns that it must.
  double rerouting_ends;  ///< No further route is tried either, though one can gain much.
  double climbing_ends;   ///< Nor the leader's chunk size or cache, which can too.
};

}  // namespace xferkit::detail
