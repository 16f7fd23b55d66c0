#pragma once

#include <string_view>
#include <vector>

#include "workloads/workload.hpp"

namespace xferkit::workloads {

// Each is defined in the .cpp file of its name.
recipe map_recipe();
recipe saxpy_recipe();
recipe heavy_recipe();
recipe gather_recipe();
recipe reread_recipe();
recipe sum_recipe();

/// The bundled workloads, simplest first.
[[nodiscard]] const std::vector<recipe>& catalogue();

/// Throws `error`, with the names that exist, if there is no such workload.
[[nodiscard]] const recipe& find_recipe(std::string_view name);

}  // namespace xferkit::workloads
