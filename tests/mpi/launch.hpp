#pragma once

#include <string>
#include <vector>

#include "support/process.hpp"

namespace xferkit::test {

/// Runs `mpirun -n ranks command...` on this machine only, with a cache folder of its own, and ends
/// it if it takes two minutes. Skips the case if there is no `mpirun`.
[[nodiscard]] child_outcome launch(int ranks, const std::vector<std::string>& command);

/// Runs this program's hidden cases with this tag on every rank, and requires that they pass.
void require_on_ranks(int ranks, const std::string& tag);

/// The path of one of the project's programs. Skips the case if it was not built.
[[nodiscard]] std::string program_path(const std::string& name);

}  // namespace xferkit::test
