#include "workloads/heat.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "workloads/catalogue.hpp"
#include "workloads/random.hpp"

namespace xferkit::workloads {
namespace {

constexpr std::size_t heat_steps = 32;

float heated_cell(heat_grid grid, const float* now, std::size_t index) {
  const float* cell = now + index;
  const std::size_t x = index % grid.width;
  const std::size_t y = index / grid.width % grid.height;
  const float across = (x > 0 ? cell[-1] : *cell) + (x + 1 < grid.width ? cell[1] : *cell);
  const float along =
      (y > 0 ? *(cell - grid.width) : *cell) + (y + 1 < grid.height ? cell[grid.width] : *cell);
  const float through = *(cell - grid.layer_cells()) + cell[grid.layer_cells()];
  return 0.25F * *cell + 0.125F * (across + along + through);
}

template <int Dimensions>
class heat_workload final : public workload {
 public:
  explicit heat_workload(const request& wanted)
      : workload(wanted),
        grid_(heat_grid_of(wanted.bytes, Dimensions)),
        u_(allocate<float>(detail::saturating_multiply(
            std::max<std::size_t>(parts_of(grid_.layer_cells() * sizeof(float)), 3),
            grid_.layer_cells()))) {}

  any_job job() override { return heat_job(grid_, u_.data(), u_.size(), heat_steps); }

  void reset() override { generate(u_, random_floats(1)); }

  [[nodiscard]] std::optional<std::string> check() const override {
    const std::size_t layer = grid_.layer_cells();
    std::vector<float> now(u_.size());
    generate(array(now.data(), now.size()), random_floats(1));
    std::vector<float> next = now;
    for (std::size_t step = 0; step < heat_steps; ++step) {
      generate(array(&next[layer], next.size() - 2 * layer),
               [&](std::size_t i) { return heated_cell(grid_, &now[layer], i); });
      std::swap(now, next);
    }
    return compare(
        u_, [&](std::size_t i) { return now[i]; }, 1e-5);
  }

 private:
  heat_grid grid_;
  array<float> u_;
};

}  // namespace

heat_grid heat_grid_of(std::size_t bytes, int dimensions) {
  const double side = std::pow(static_cast<double>(bytes) / sizeof(float), 1.0 / dimensions);
  const auto width = 4 * static_cast<std::size_t>(std::max(std::round(side / 4), 1.0));
  return {width, dimensions == 2 ? 1 : width};
}

any_job heat_job(heat_grid grid, float* cells, std::size_t count, std::size_t steps) {
  const std::size_t layer = grid.layer_cells();
  return xferkit::job(grid.height == 1 ? "heat2d" : "heat3d", count / layer - 2,
                      state(cells, count).split(layer).halo(1).ghosts(1).named("u"))
      .gpu([grid](chunk c, stepping<float> u) {
        launch_heat(grid, c.size, u.now, u.next, c.stream);
      })
      .cpu([grid, layer](chunk c, stepping<float> u) {
        for (std::size_t i = 0; i < c.size * layer; ++i) u.next[i] = heated_cell(grid, u.now, i);
      })
      .steps(steps);
}

recipe heat2d_recipe() {
  return {"heat2d", "32 time steps of the heat equation on a square, in place",
          make<heat_workload<2>>};
}

recipe heat3d_recipe() {
  return {"heat3d", "the same on a cube", make<heat_workload<3>>};
}

}  // namespace xferkit::workloads
