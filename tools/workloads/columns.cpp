#include <tuple>
#include <utility>

#include "workloads/catalogue.hpp"
#include "workloads/random.hpp"
#include "workloads/real_codes.hpp"

namespace xferkit::workloads {
namespace {

/// All of a level's steps as one, which spares the CPU the waiting.
std::uint32_t after_level(std::uint32_t flux) {
  static const auto whole = [] {
    std::pair<std::uint32_t, std::uint32_t> line{1, 0};
    for (int step = 0; step < level_steps; ++step)
      line = {line.first * level_multiplier, line.second * level_multiplier + level_increment};
    return line;
  }();
  return flux * whole.first + whole.second;
}

void columns_on_cpu(std::size_t blocks, const column_fields& fields) {
  for (std::size_t column = 0; column < blocks * block_columns; ++column) {
    std::size_t cell = column / block_columns * block_cells + column % block_columns;
    std::uint32_t flux = 0;
    for (std::size_t level = 0; level < column_levels; ++level, cell += block_columns) {
      for (std::uint32_t f = 0; f < column_inputs; ++f) flux += (f + 1) * fields.in[f][cell];
      flux = after_level(flux);
      for (std::size_t f = 0; f < column_outputs; ++f)
        fields.out[f][cell] = flux + fields.in[f][cell];
    }
  }
}

/// The fields of each direction lie in one array, one after the other.
class columns_workload final : public workload {
 public:
  explicit columns_workload(const request& wanted)
      : workload(wanted),
        cells_(parts_of(column_inputs * block_cells * sizeof(std::uint32_t)) * block_cells),
        in_(allocate<std::uint32_t>(cells_ * column_inputs)),
        out_(allocate<std::uint32_t>(cells_ * column_outputs)) {
    generate(in_, random_integers<std::uint32_t>(1));
  }

  any_job job() override {
    return job_on(std::make_index_sequence<column_inputs>(),
                  std::make_index_sequence<column_outputs>());
  }

  void reset() override { poison(out_); }

  [[nodiscard]] std::optional<std::string> check() const override {
    // Each cell of the first output is checked against the one above it, and the others against it.
    const auto flux_at = [this](std::size_t cell) { return out_[cell] - in_[cell]; };
    return compare(out_, [&](std::size_t i) -> std::uint32_t {
      if (i >= cells_) return flux_at(i % cells_) + in_[i];
      std::uint32_t flux = i % block_cells < block_columns ? 0 : flux_at(i - block_columns);
      for (std::uint32_t f = 0; f < column_inputs; ++f) flux += (f + 1) * in_[f * cells_ + i];
      return after_level(flux) + in_[i];
    });
  }

 private:
  template <std::size_t... In, std::size_t... Out>
  any_job job_on(std::index_sequence<In...> /*inputs*/, std::index_sequence<Out...> /*outputs*/) {
    const auto fields_of = [](auto... pointers) {
      const std::tuple all(pointers...);
      return column_fields{{std::get<In>(all)...}, {std::get<column_inputs + Out>(all)...}};
    };
    return xferkit::job("columns", cells_ / block_cells,
                        in(&in_[In * cells_], cells_).split(block_cells)...,
                        out(&out_[Out * cells_], cells_).split(block_cells)...)
        .gpu([=](chunk c, auto... fields) {
          launch_columns(c.size, fields_of(fields...), c.stream);
        })
        .cpu([=](chunk c, auto... fields) { columns_on_cpu(c.size, fields_of(fields...)); });
  }

  std::size_t cells_;  ///< Of each field.
  array<std::uint32_t> in_;
  array<std::uint32_t> out_;
};

}  // namespace

recipe columns_recipe() {
  return {"columns",
          "column physics on 52 buffers, whose kernel is as slow for one block as for many",
          make<columns_workload>};
}

}  // namespace xferkit::workloads
