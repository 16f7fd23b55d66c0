#include "workloads/solver.hpp"

#include <cmath>

#include "fitting/common.hpp"

namespace xferkit::test {
namespace {

DEVICE_CASE("Conjugate gradients converge alike, whether or not a part of the matrix is kept", "") {
  const workloads::band_matrix matrix(2560 * kib);
  std::vector<double> residuals;
  for (const bool keeps : {false, true}) {
    context device = open_with(source, 2 * mib);
    workloads::conjugate_gradients solver(device, matrix, keeps);
    CHECK((solver.travelling_bytes() < 1280 * kib) == keeps);
    solver.iterate();
    residuals.push_back(solver.residual());
    for (int i = 0; i < 10; ++i) solver.iterate();
    CHECK(solver.residual() < 1e-4);
  }
  CHECK(residuals[0] > 1e-3);
  CHECK(std::abs(residuals[1] / residuals[0] - 1) < 1e-4);
}

}  // namespace
}  // namespace xferkit::test
