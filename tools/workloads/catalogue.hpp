#pragma once

#include <string_view>
#include <vector>

#include "workloads/workload.hpp"

namespace xferkit::workloads {

// Each is defined in the .cpp file of its name, and labels with histogram.
recipe map_recipe();
recipe saxpy_recipe();
recipe heavy_recipe();
recipe gather_recipe();
recipe reread_recipe();
recipe sum_recipe();
recipe stencil_recipe();
recipe spmv_recipe();
recipe histogram_recipe();
recipe labels_recipe();
recipe filter_recipe();
recipe sort_recipe();
recipe gemm_recipe();
recipe columns_recipe();
recipe slabs_recipe();
recipe settle_recipe();
// These are in views.cpp.
recipe patches_recipe();
recipe lookup_recipe();
recipe particles_recipe();
recipe interior_recipe();
// These are in heat.cpp.
recipe heat2d_recipe();
recipe heat3d_recipe();

/// The bundled workloads, simplest first.
[[nodiscard]] const std::vector<recipe>& catalogue();

/// Further workloads, whose jobs take many time steps. They run only when they are named.
[[nodiscard]] const std::vector<recipe>& stepping_catalogue();

/// Those of the first kind that can run on this context's device.
[[nodiscard]] std::vector<recipe> available_recipes(const context& owner);

/// Throws `error`, with the names that exist, if there is no such workload.
[[nodiscard]] const recipe& find_recipe(std::string_view name);

}  // namespace xferkit::workloads
