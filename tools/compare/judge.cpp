#include "compare/judge.hpp"

#include <algorithm>
#include <cmath>

#include "util/statistics.hpp"

namespace xferkit::compare {
namespace {

// Changes and errors are logarithms here, so that swapping the sides mirrors the verdict.

/// One or two samples say little about their own spread.
constexpr std::size_t fewest_telling_samples = 3;
constexpr double assumed_spread = 0.1;

double relative_spread(const std::vector<double>& values) {
  return detail::spread(values) / detail::median(values);
}

struct estimate {
  double median = 0;
  double error = 0;
};

estimate estimate_of(const runs& side) {
  std::vector<double> medians;
  std::vector<double> errors;
  for (const std::vector<double>& samples : side) {
    const double least = samples.size() < fewest_telling_samples ? assumed_spread : 0;
    medians.push_back(detail::median(samples));
    errors.push_back(
        detail::error_of_median(std::max(least, relative_spread(samples)), samples.size()));
  }
  // Runs that disagree count for more than tight samples within each.
  const double within = detail::median(errors) / std::sqrt(static_cast<double>(side.size()));
  const double between = detail::error_of_median(relative_spread(medians), side.size());
  return {detail::median(medians), std::max(within, between)};
}

}  // namespace

judgement judge(const runs& before, const runs& after, double threshold) {
  const estimate old_time = estimate_of(before);
  const estimate new_time = estimate_of(after);
  const double change = std::log(new_time.median) - std::log(old_time.median);
  const double noise = 2 * std::hypot(old_time.error, new_time.error);
  const double limit = std::log1p(threshold);

  judgement found{verdict::unclear, old_time.median, new_time.median, std::expm1(change), noise};
  if (std::abs(change) > std::max(limit, noise)) {
    found.verdict = change > 0 ? verdict::slower : verdict::faster;
  } else if (std::abs(change) <= limit && std::abs(change) + noise <= 2 * limit) {
    found.verdict = verdict::same;
  }
  return found;
}

}  // namespace xferkit::compare
