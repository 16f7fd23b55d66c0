#include <algorithm>

#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"
#include "workloads/random.hpp"

namespace xferkit::workloads {
namespace {

constexpr std::size_t gather_rows_per_pick = 256;

class gather_workload final : public workload {
 public:
  explicit gather_workload(const request& wanted)
      : workload(wanted),
        table_rows_(parts_of(gather_row_width * sizeof(float))),
        table_(allocate<float>(table_rows_ * gather_row_width)),
        picks_(allocate<std::uint64_t>(detail::divide_up(table_rows_, gather_rows_per_pick))),
        rows_(allocate<float>(picks_.size() * gather_row_width)) {
    generate(table_, random_floats(1));
    generate(picks_, [this](std::size_t i) { return pick(i); });
  }

  any_job job() override {
    return xferkit::job("gather", picks_.size(), in(table_).named("table"),
                        in(picks_).split().named("picks"),
                        out(rows_).split(gather_row_width).named("rows"))
        .gpu([](chunk c, const float* table, const std::uint64_t* picks, float* rows) {
          launch_gather(c.size, table, picks, rows, c.stream);
        })
        .cpu([](chunk c, const float* table, const std::uint64_t* picks, float* rows) {
          for (std::size_t i = 0; i < c.size; ++i) {
            std::copy_n(table + picks[i] * gather_row_width, gather_row_width,
                        rows + i * gather_row_width);
          }
        });
  }

  void reset() override { poison(rows_); }

  [[nodiscard]] std::optional<std::string> check() const override {
    return compare(rows_, [this, table_at = random_floats(1)](std::size_t i) {
      return table_at(pick(i / gather_row_width) * gather_row_width + i % gather_row_width);
    });
  }

 private:
  [[nodiscard]] std::uint64_t pick(std::size_t i) const { return random_bits(2, i) % table_rows_; }

  std::size_t table_rows_;
  array<float> table_;
  array<std::uint64_t> picks_;
  array<float> rows_;
};

}  // namespace

recipe gather_recipe() {
  return {"gather", "copies a random 1/256 of a table's rows", make<gather_workload>};
}

}  // namespace xferkit::workloads
