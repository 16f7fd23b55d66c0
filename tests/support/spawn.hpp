#pragma once

#include <string>
#include <vector>

#include "support/process.hpp"

namespace xferkit::test {

/// Runs a program from the PATH, and ends it after two minutes. The status is 127 if it is missing.
child_outcome spawn(std::vector<std::string> words);

/// Runs the program that XFERKIT_COMMAND names, in this process's environment.
child_outcome spawn_xferkit(std::vector<std::string> arguments);

enum class gpus { hidden, visible };

/// Like `spawn_xferkit`, with an empty store of decisions.
child_outcome run_command(std::vector<std::string> arguments, gpus seen = gpus::hidden);

/// Runs one of this program's cases, usually a hidden one, in a process of its own: for what ends
/// a process or ruins CUDA in it. `variable` is `NAME=VALUE`, or empty.
[[nodiscard]] child_outcome run_case_in_child(const std::string& name,
                                              const std::string& variable = "");

}  // namespace xferkit::test
