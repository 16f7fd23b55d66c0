#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace xferkit::cli {

/// How many ranks an MPI launcher says that it has started, if it says so.
[[nodiscard]] std::optional<std::size_t> launched_ranks();

/// If an MPI launcher started this process, replaces it by `program` from the command's own
/// folder. Returns otherwise, with a warning if that program is missing.
void hand_over_under_launcher(const std::string& program, std::vector<std::string> arguments);

}  // namespace xferkit::cli
