#pragma once

#include <string>
#include <vector>

#include "run/outcome.hpp"

namespace xferkit::render {

/// `brief` has only the costliest findings, and their first frames.
enum class detail_level { brief, full };

[[nodiscard]] std::string as_text(const run::outcome& seen, detail_level level);
[[nodiscard]] std::string as_markdown(const std::vector<run::outcome>& runs);
[[nodiscard]] std::string as_html(const std::vector<run::outcome>& runs);

}  // namespace xferkit::render
