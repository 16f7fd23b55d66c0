#include "util/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

namespace xferkit::detail {

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto upper = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), upper, values.end());
  if (values.size() % 2 == 1) return *upper;
  return *std::max_element(values.begin(), upper) / 2 + *upper / 2;
}

double spread(const std::vector<double>& values) {
  constexpr double deviations_per_mad = 1.4826;
  const double centre = median(values);
  std::vector<double> distances = values;
  for (double& value : distances) value = std::abs(value - centre);
  return deviations_per_mad * median(std::move(distances));
}

double error_of_median(double spread, std::size_t count) {
  constexpr double root_of_half_pi = 1.2533;
  return root_of_half_pi * spread / std::sqrt(static_cast<double>(count));
}

}  // namespace xferkit::detail
