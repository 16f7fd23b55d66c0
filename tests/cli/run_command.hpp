#pragma once

#include <string>
#include <vector>

#include "support/process.hpp"

namespace xferkit::test {

enum class gpus { hidden, visible };

/// Runs the program that XFERKIT_COMMAND names, with an empty store of decisions.
child_outcome run_command(std::vector<std::string> arguments, gpus seen = gpus::hidden);

}  // namespace xferkit::test
