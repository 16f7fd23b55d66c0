#pragma once

#include <xferkit/options.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plan/decisions/decision.hpp"

namespace xferkit::detail {

/// Plans that the user has fixed from outside the program: `XFERKIT_PLAN`, and frozen decisions.
class overrides {
 public:
  /// Throws if the variable or the file is bad.
  explicit overrides(const context_options& options);

  [[nodiscard]] std::optional<plan> forced_plan(const std::string& job) const;

  [[nodiscard]] bool is_frozen() const { return !frozen_path_.empty(); }
  /// The build, the driver and the objective do not count. Among entries for several machines, one
  /// for this GPU and thread count is preferred. Warns once for a job that the file lacks.
  [[nodiscard]] std::optional<decision> frozen_decision(const decision_key& key) const;

 private:
  void force(std::string_view entry);

  std::optional<plan> for_all_;
  std::map<std::string, plan> by_job_;
  std::string frozen_path_;
  std::vector<decision> frozen_;
};

}  // namespace xferkit::detail
