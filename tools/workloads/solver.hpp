#pragma once

#include <xferkit/context.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "workloads/solver_kernels.hpp"

namespace xferkit::workloads {

/// A symmetric, positive definite matrix of bands in compressed sparse row form, from a seed.
struct band_matrix {
  /// With about this many bytes of entries.
  explicit band_matrix(std::size_t bytes);

  [[nodiscard]] std::size_t rows() const { return starts.size() - 1; }

  std::vector<std::uint32_t> starts;
  std::vector<matrix_entry> entries;
};

/// Solves A x = b by conjugate gradients. Each iteration needs two sums over all rows, so the whole
/// matrix is read each time. The vectors stay on the device. The context and the matrix must
/// outlive the solver.
class conjugate_gradients {
 public:
  /// `keeps`: as much of the matrix as fits stays on the device too.
  conjugate_gradients(context& owner, const band_matrix& matrix, bool keeps);

  void iterate();
  /// |b - A x| / |b|, computed on the host.
  [[nodiscard]] double residual();
  /// The bytes of the matrix that travel in each iteration.
  [[nodiscard]] std::size_t travelling_bytes() const;

 private:
  [[nodiscard]] double dot(const kept<float>& a, const kept<float>& b);
  /// y = a x + b y
  void combine(double a, const kept<float>& x, double b, kept<float>& y);

  context& owner_;
  const band_matrix& matrix_;
  std::vector<float> b_;
  std::vector<float> solution_;
  kept<const std::uint32_t> starts_;
  kept<float> x_;
  kept<float> rest_;
  kept<float> direction_;
  kept<float> product_;
  kept_part<const matrix_entry> entries_;
  double squared_rest_;
};

}  // namespace xferkit::workloads
