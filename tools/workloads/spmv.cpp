#include <algorithm>

#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"
#include "workloads/random.hpp"

namespace xferkit::workloads {
namespace {

constexpr std::size_t mean_row_length = 32;
/// Entries lie in a band around the diagonal, as in the matrix of a mesh.
constexpr std::size_t band_width = 4096;

/// In proportion to a row's length: one row in 8 is empty, and one in 1024 is very long.
std::uint64_t row_weight(std::size_t row) {
  const std::uint64_t bits = random_bits(4, row);
  if (row % 8 == 1) return 0;
  return bits % 1024 == 0 ? 2048 : 1 + (bits >> 10U) % 64;
}

/// Uniform in [-0.5, 0.5), which keeps the sums of long rows small, and so their rounding errors.
auto centred_floats(std::uint64_t seed) {
  return [uniform = random_floats(seed)](std::size_t index) { return uniform(index) - 0.5F; };
}

void spmv_on_cpu(chunk c, ragged<const float> values, ragged<const std::uint32_t> columns,
                 const std::uint64_t* offsets, const float* x, float* y) {
  for (std::size_t row = 0; row < c.size; ++row) {
    float sum = 0;
    for (std::size_t i = offsets[row] - values.first; i < offsets[row + 1] - values.first; ++i) {
      sum += values.data[i] * x[columns.data[i]];
    }
    y[row] = sum;
  }
}

class spmv_workload final : public workload {
 public:
  explicit spmv_workload(const request& wanted)
      : workload(wanted),
        rows_(parts_of(mean_row_length * sizeof(float))),
        values_(allocate<float>(parts_of(sizeof(float)))),
        columns_(allocate<std::uint32_t>(values_.size())),
        offsets_(allocate<std::uint64_t>(rows_ + 1)),
        x_(allocate<float>(rows_)),
        y_(allocate<float>(rows_)) {
    generate(values_, centred_floats(1));
    generate(x_, centred_floats(2));
    place_rows();
    place_columns();
  }

  any_job job() override {
    // Scattered reads of x would each cross the link if it were mapped.
    return xferkit::job("spmv", rows_, in(values_).split_at(offsets_).named("values"),
                        in(columns_).split_at(offsets_).named("columns"),
                        in(offsets_).split_offsets().named("offsets"),
                        in(x_).no_mapping().named("x"), out(y_).split().named("y"))
        .gpu([](chunk c, ragged<const float> values, ragged<const std::uint32_t> columns,
                const std::uint64_t* offsets, const float* x, float* y) {
          launch_spmv(c.size, values.first, values.data, columns.data, offsets, x, y, c.stream);
        })
        .cpu(spmv_on_cpu);
  }

  void reset() override { poison(y_); }

  [[nodiscard]] std::optional<std::string> check() const override {
    const auto product = [this](std::size_t row) {
      double sum = 0;
      for (std::size_t i = offsets_[row]; i < offsets_[row + 1]; ++i) {
        sum += double{values_[i]} * x_[columns_[i]];
      }
      return sum;
    };
    return compare(y_, product, 1e-4);
  }

 private:
  void place_rows() {
    const std::uint64_t total = add_up(rows_, row_weight);
    const double scale = static_cast<double>(values_.size()) / static_cast<double>(total);
    std::uint64_t before = 0;
    for (std::size_t row = 0; row < rows_; before += row_weight(row++)) {
      const auto start = static_cast<std::size_t>(static_cast<double>(before) * scale);
      offsets_[row] = std::min(start, values_.size());
    }
    offsets_[rows_] = values_.size();
  }

  void place_columns() {
    const std::size_t band = std::min(band_width, rows_);
    in_parallel(rows_, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) {
        const std::size_t leftmost = std::min(row - std::min(row, band / 2), rows_ - band);
        for (std::size_t i = offsets_[row]; i < offsets_[row + 1]; ++i) {
          const std::size_t within = (random_bits(3, i) >> 32U) * band >> 32U;
          columns_[i] = static_cast<std::uint32_t>(leftmost + within);
        }
      }
    });
  }

  std::size_t rows_;
  array<float> values_;
  array<std::uint32_t> columns_;
  array<std::uint64_t> offsets_;
  array<float> x_;
  array<float> y_;
};

}  // namespace

recipe spmv_recipe() {
  return {"spmv", "multiplies a sparse matrix with uneven rows by a vector", make<spmv_workload>};
}

}  // namespace xferkit::workloads
