#pragma once

#include <cstddef>
#include <vector>

namespace xferkit::detail {

/// 0 if there are no values.
[[nodiscard]] double median(std::vector<double> values);

/// A standard deviation that outliers do not move: the median absolute deviation, scaled to agree
/// with the usual one on normal data. 0 for fewer than two values.
[[nodiscard]] double spread(const std::vector<double>& values);

/// The standard error of the median of `count` values that have this spread.
[[nodiscard]] double error_of_median(double spread, std::size_t count);

}  // namespace xferkit::detail
