#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "run/outcome.hpp"

namespace xferkit::run {

struct settings {
  bool analyse = false;
  std::size_t pin_limit = 0;  ///< How much of its own memory each process may have pinned.
};

/// Runs the program to its end, with the library preloaded. The process must have no other thread
/// yet, and most of its signals stay blocked afterwards. Throws `launch::start_failure` and
/// `error`.
[[nodiscard]] outcome supervise(const std::vector<std::string>& program, const settings& chosen);

}  // namespace xferkit::run
