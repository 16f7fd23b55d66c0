#pragma once

#include <vector>

namespace xferkit::detail {

/// 0 if there are no values.
[[nodiscard]] double median(std::vector<double> values);

/// A standard deviation that outliers do not move: the median absolute deviation, scaled to agree
/// with the usual one on normal data. 0 for fewer than two values.
[[nodiscard]] double spread(const std::vector<double>& values);

}  // namespace xferkit::detail
