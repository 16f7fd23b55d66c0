#pragma once

// What the printed report and the result file's reader and writer agree on.

#include <xferkit/report.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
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

/// After how many runs the winner has saved the time of tuning: against an untuned run, or against
/// plain copies if none was timed. Infinite if it saves nothing, and nothing if that is unknown.
[[nodiscard]] inline std::optional<double> runs_to_pay_back(const report& value) {
  const double rival = value.untuned_seconds > 0 ? value.untuned_seconds : value.baseline_seconds;
  if (!has_winner(value) || value.best().median_seconds <= 0 || rival <= 0) return std::nullopt;
  const double saving = rival - value.best().median_seconds;
  return saving > 0 ? std::ceil(value.tuning_seconds / saving) : HUGE_VAL;
}

/// A plan's text for people to read: a long list of routes is counted, not spelled out.
[[nodiscard]] inline std::string brief_text(const plan& named) {
  constexpr std::ptrdiff_t most_routes = 8;
  const std::string routes = named.policy() == "mixed" ? named.setting("routes").value_or("") : "";
  const std::ptrdiff_t count = std::count(routes.begin(), routes.end(), '/') + 1;
  if (count <= most_routes) return named.text();
  return named.without("routes").text() + " (maps " +
         std::to_string(std::count(routes.begin(), routes.end(), 'm')) + " of " +
         std::to_string(count) + " buffers)";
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
