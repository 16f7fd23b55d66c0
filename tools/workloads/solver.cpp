#include "workloads/solver.hpp"

#include <xferkit/error.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "util/arithmetic.hpp"
#include "workloads/random.hpp"

namespace xferkit::workloads {
namespace {

/// On each side of the diagonal.
constexpr std::size_t matrix_bands = 31;

std::vector<float> right_hand_side(std::size_t rows) {
  std::vector<float> b(rows);
  for (std::size_t row = 0; row < rows; ++row) b[row] = random_floats(2)(row) - 0.5F;
  return b;
}

void product_on_cpu(chunk c, ragged<const matrix_entry> entries, const std::uint32_t* starts,
                    const float* x, float* y) {
  for (std::size_t row = 0; row < c.size; ++row) {
    y[row] = 0;
    for (std::size_t i = starts[row]; i < starts[row + 1]; ++i)
      y[row] += entries[i].value * x[entries[i].column];
  }
}

}  // namespace

// A diagonal that outweighs the rest of its row makes the matrix positive definite.
band_matrix::band_matrix(std::size_t bytes) : starts{0} {
  constexpr std::size_t row_entries = 2 * matrix_bands + 1;
  const std::size_t count = detail::divide_up(bytes, row_entries * sizeof(matrix_entry));
  if (count > std::numeric_limits<std::uint32_t>::max() / row_entries)
    throw error(errc::invalid_argument, "the matrix has too many entries for 32-bit offsets");
  entries.reserve(count * row_entries);
  for (std::size_t row = 0; row < count; ++row) {
    const std::size_t end = std::min(row + matrix_bands + 1, count);
    for (std::size_t column = row - std::min(row, matrix_bands); column < end; ++column) {
      const float value = column == row ? 2.0F * matrix_bands : -random_floats(1)(row + column);
      entries.push_back({value, static_cast<std::uint32_t>(column)});
    }
    starts.push_back(static_cast<std::uint32_t>(entries.size()));
  }
}

// The matrix is kept last, in what the vectors leave.
conjugate_gradients::conjugate_gradients(context& owner, const band_matrix& matrix, bool keeps)
    : owner_(owner),
      matrix_(matrix),
      b_(right_hand_side(matrix.rows())),
      solution_(matrix.rows()),
      starts_(owner.keep(matrix.starts)),
      x_(owner.keep(solution_)),
      rest_(owner.keep(b_)),
      direction_(owner.keep(b_)),
      product_(owner.keep(b_)),
      entries_(keeps ? owner.keep_part(matrix.entries) : owner.keep_part(matrix.entries, 0)),
      squared_rest_(dot(rest_, rest_)) {}

double conjugate_gradients::dot(const kept<float>& a, const kept<float>& b) {
  double total = 0;
  owner_.run(job("dot", a.size(), in(a), in(b), reduce(total, 0, std::plus<>()))
                 .gpu([](chunk c, const float* x, const float* y, double* sum) {
                   launch_dot(c.size, x, y, sum, c.stream);
                 })
                 .cpu([](chunk c, const float* x, const float* y, double* sum) {
                   for (std::size_t i = 0; i < c.size; ++i) *sum += double{x[i]} * y[i];
                 }));
  return total;
}

void conjugate_gradients::combine(double a, const kept<float>& x, double b, kept<float>& y) {
  const auto p = static_cast<float>(a);
  const auto q = static_cast<float>(b);
  owner_.run(job("combine", x.size(), in(x), inout(y))
                 .gpu([=](chunk c, const float* from, float* to) {
                   launch_combine(c.size, p, from, q, to, c.stream);
                 })
                 .cpu([=](chunk c, const float* from, float* to) {
                   for (std::size_t i = 0; i < c.size; ++i) to[i] = p * from[i] + q * to[i];
                 }));
}

void conjugate_gradients::iterate() {
  owner_.run(job("product", matrix_.rows(), in(entries_).split_at(matrix_.starts),
                 in(starts_).split_offsets(), in(direction_), out(product_).split())
                 .gpu([](chunk c, ragged<const matrix_entry> entries, const std::uint32_t* starts,
                         const float* x, float* y) {
                   launch_product(c.size, entries.first, entries.data, starts, x, y, c.stream);
                 })
                 .cpu(product_on_cpu));
  const double curvature = dot(direction_, product_);
  if (curvature == 0) return;  // Nothing is left to solve.
  const double length = squared_rest_ / curvature;
  combine(length, direction_, 1, x_);
  combine(-length, product_, 1, rest_);
  const double before = std::exchange(squared_rest_, dot(rest_, rest_));
  combine(1, rest_, squared_rest_ / before, direction_);
}

double conjugate_gradients::residual() {
  x_.fetch();
  double missing = 0;
  double wanted = 0;
  for (std::size_t row = 0; row < matrix_.rows(); ++row) {
    double rest = b_[row];
    for (std::size_t i = matrix_.starts[row]; i < matrix_.starts[row + 1]; ++i)
      rest -= double{matrix_.entries[i].value} * solution_[matrix_.entries[i].column];
    missing += rest * rest;
    wanted += double{b_[row]} * b_[row];
  }
  return std::sqrt(missing / wanted);
}

std::size_t conjugate_gradients::travelling_bytes() const {
  return matrix_.entries.size() * sizeof(matrix_entry) - entries_.kept_bytes();
}

}  // namespace xferkit::workloads
