#pragma once

#include <xferkit/power.hpp>

#include <string>
#include <vector>

#include "launch/launch.hpp"
#include "power/summary.hpp"

namespace xferkit::power {

struct watch_request {
  std::vector<std::string> program;  ///< With its arguments.
  power_options options;
  bool apply = false;
};

/// Runs the program to its end. The process must have no other thread yet, and most of its signals
/// stay blocked afterwards.
[[nodiscard]] run_summary watch(const watch_request& request);

}  // namespace xferkit::power
