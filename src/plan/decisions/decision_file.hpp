#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/cost_model.hpp"
#include "plan/decisions/decision.hpp"
#include "util/json_file.hpp"

namespace xferkit::detail {

// Cache entries and exported files have one format, which docs/formats.md describes.
// The readers throw `errc::bad_file`, naming the file and the cause.

[[nodiscard]] std::string decisions_text(const std::vector<decision>& decisions);
[[nodiscard]] std::vector<decision> read_decisions(const json_value& file);

/// The key is written for whoever reads the file; its name is what finds it.
[[nodiscard]] std::string findings_text(const decision_key& key, const job_findings& found);
[[nodiscard]] job_findings read_findings(const json_value& file);

struct calibration {
  std::string machine;
  std::uint64_t measured_at = 0;
  machine_rates rates;
};

[[nodiscard]] std::string calibration_text(const calibration& measured);
[[nodiscard]] calibration read_calibration(const json_value& file);

/// Whether a later version of xferkit wrote the file.
[[nodiscard]] bool has_newer_format(const json_value& file);

/// The key as it reads back from a file, where bytes that are not UTF-8 cannot stand.
[[nodiscard]] decision_key as_stored(const decision_key& key);

}  // namespace xferkit::detail
