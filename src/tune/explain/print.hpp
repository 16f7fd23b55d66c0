#pragma once

#include <xferkit/export.hpp>
#include <xferkit/report.hpp>

#include <string>
#include <vector>

namespace xferkit::detail {

/// A table with one line for each report.
[[nodiscard]] XFERKIT_EXPORT std::string summary_table(const std::vector<report>& reports);

}  // namespace xferkit::detail
