#pragma once

#include <xferkit/power.hpp>

#include <array>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "launch/child_process.hpp"
#include "power/cap_policy.hpp"
#include "power/counters.hpp"

namespace xferkit::power {

struct gpu_usage {
  std::string name;
  std::string uuid;
  std::optional<double> joules;
  std::uint64_t launches = 0;
};

struct copy_total {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  double seconds = 0;
};

/// What `--apply` did.
struct capping_summary {
  power_options options;
  bool applied = false;  ///< Whether the limit could be changed.
  std::string uuid;
  double original_watts = 0;
  std::vector<detail::cap_decision> searches;
};

struct run_summary {
  std::vector<std::string> program;
  launch::ending outcome;
  double seconds = 0;
  std::vector<gpu_usage> gpus;
  std::optional<std::uint64_t> launches;                          ///< If they were counted.
  std::optional<std::array<copy_total, copy_kind_count>> copies;  ///< By `copy_kind`.
  std::optional<capping_summary> capping;
  std::vector<std::string> notes;

  /// Of all `gpus`, if each one's is known.
  [[nodiscard]] std::optional<double> joules() const;
  [[nodiscard]] std::optional<double> mean_watts() const;
  [[nodiscard]] std::optional<double> launches_per_second() const;
  [[nodiscard]] std::optional<double> joules_per_launch() const;
  /// Whether transfers are worth working on; empty if they were not counted.
  [[nodiscard]] std::string verdict() const;
};

std::ostream& operator<<(std::ostream& stream, const run_summary& summary);
[[nodiscard]] std::string to_json_text(const run_summary& summary);

}  // namespace xferkit::power
