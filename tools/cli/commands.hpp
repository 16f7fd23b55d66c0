#pragma once

#include "cli/command_line.hpp"

namespace xferkit::cli {

// Each is defined in the .cpp file of its name, and listed in main.cpp.
[[nodiscard]] command bench_command();
[[nodiscard]] command tune_command();
[[nodiscard]] command report_command();
[[nodiscard]] command compare_command();
[[nodiscard]] command cache_command();
[[nodiscard]] command doctor_command();
[[nodiscard]] command power_command();
[[nodiscard]] command run_command();

}  // namespace xferkit::cli
