#pragma once

#include <string>
#include <vector>

#include "support/process.hpp"

namespace xferkit::test {

/// Runs a program from the PATH, and ends it after two minutes. The status is 127 if it is missing.
child_outcome spawn(std::vector<std::string> words);

/// Runs the program that XFERKIT_COMMAND names, in this process's environment.
child_outcome spawn_xferkit(std::vector<std::string> arguments);

}  // namespace xferkit::test
