#pragma once

// What the printed report and the result file's reader and writer agree on.

#include <xferkit/report.hpp>

#include <cstddef>
#include <string_view>

namespace xferkit::detail {

/// Raised only by a change that an older reader would misread. New keys are not such a change.
inline constexpr std::size_t results_format = 1;

[[nodiscard]] inline bool is_ranked(const candidate& entry) noexcept {
  return entry.status == status::ok || entry.status == status::unverified;
}

/// Whether `report::best` has an answer.
[[nodiscard]] inline bool has_winner(const report& value) noexcept {
  return !value.candidates.empty() && is_ranked(value.candidates.front());
}

[[nodiscard]] constexpr std::string_view lane_name(activity::lane lane) noexcept {
  switch (lane) {
    case activity::lane::upload: return "upload";
    case activity::lane::kernel: return "kernel";
    case activity::lane::download: return "download";
  }
  return "unknown";
}

}  // namespace xferkit::detail
