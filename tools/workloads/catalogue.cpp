#include "workloads/catalogue.hpp"

#include <xferkit/error.hpp>

#include <string>

#include "util/text.hpp"

namespace xferkit::workloads {

const std::vector<recipe>& catalogue() {
  static const std::vector<recipe> recipes{
      map_recipe(),       saxpy_recipe(),    heavy_recipe(),   gather_recipe(),    reread_recipe(),
      sum_recipe(),       stencil_recipe(),  spmv_recipe(),    histogram_recipe(), labels_recipe(),
      filter_recipe(),    sort_recipe(),     gemm_recipe(),    patches_recipe(),   lookup_recipe(),
      particles_recipe(), interior_recipe(), columns_recipe(), slabs_recipe(),     settle_recipe(),
  };
  return recipes;
}

const std::vector<recipe>& stepping_catalogue() {
  static const std::vector<recipe> recipes{heat2d_recipe(), heat3d_recipe()};
  return recipes;
}

std::vector<recipe> available_recipes(const context& owner) {
  std::vector<recipe> recipes;
  for (const recipe& entry : catalogue()) {
    if (entry.is_available(owner)) recipes.push_back(entry);
  }
  return recipes;
}

const recipe& find_recipe(std::string_view name) {
  std::vector<std::string> known;
  for (const auto* recipes : {&catalogue(), &stepping_catalogue()}) {
    for (const recipe& entry : *recipes) {
      if (entry.name == name) return entry;
      known.emplace_back(entry.name);
    }
  }
  throw error(errc::invalid_argument, "unknown workload " + detail::quote(name) +
                                          "; the workloads are " + detail::join(known, ", "));
}

}  // namespace xferkit::workloads
