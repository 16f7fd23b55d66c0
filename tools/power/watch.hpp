#pragma once

#include <xferkit/power.hpp>

#include <string>
#include <system_error>
#include <vector>

#include "power/summary.hpp"

namespace xferkit::power {

struct watch_request {
  std::vector<std::string> program;  ///< With its arguments.
  power_options options;
  bool apply = false;
};

/// The program could not be started.
class start_failure : public std::system_error {
 public:
  explicit start_failure(std::error_code cause) : std::system_error(cause) {}
};

/// Runs the program to its end. The process must have no other thread yet, and most of its signals
/// stay blocked afterwards.
[[nodiscard]] run_summary watch(const watch_request& request);

}  // namespace xferkit::power
