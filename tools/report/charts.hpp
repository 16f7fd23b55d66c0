#pragma once

// Pieces of the HTML page, drawn with the classes of page_style.hpp. Each is empty if there is
// nothing to draw.

#include <string>

#include "report/summary.hpp"

namespace xferkit::render {

/// A bar for each policy's best plan, with the range of its samples, against the floor.
[[nodiscard]] std::string ranking_chart(const report& value);

/// The winner's uploads, kernels and downloads.
[[nodiscard]] std::string timeline_chart(const report& value);

/// Each policy's best time against the size, on logarithmic axes.
[[nodiscard]] std::string size_chart(const size_series& series);

}  // namespace xferkit::render
