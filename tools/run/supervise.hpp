#pragma once

#include <string>
#include <vector>

#include "run/outcome.hpp"

namespace xferkit::run {

/// Runs the program to its end, with the library preloaded. The process must have no other thread
/// yet, and most of its signals stay blocked afterwards. Throws `launch::start_failure` and
/// `error`.
[[nodiscard]] outcome supervise(const std::vector<std::string>& program, bool analyse);

}  // namespace xferkit::run
