// The tuning program that scripts/gate-rates runs. With XFERKIT_GATE_SLOWED set, each item holds
// more than its usual 20 floats, so that the jobs take about 15% longer.

#include <xferkit/tuning_main.hpp>
#include <xferkit/xferkit.hpp>

#include <cstdlib>
#include <vector>

#include "workloads/kernels.hpp"
#include "workloads/random.hpp"

namespace xk = xferkit;

namespace {

template <class Allocator>
void tune_map(xk::tuning_session& session, std::size_t items, std::size_t slowed_width,
              const Allocator& allocator) {
  const std::size_t width = std::getenv("XFERKIT_GATE_SLOWED") != nullptr ? slowed_width : 20;
  std::vector<float, Allocator> x(items * width, allocator);
  std::vector<float, Allocator> y(items * width, allocator);
  const auto value_at = xk::workloads::random_floats(1);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = value_at(i);

  session.tune(xk::job("map", items, xk::in(x).split(width), xk::out(y).split(width))
                   .multiple_of(64)
                   .gpu([width](xk::chunk c, const float* from, float* to) {
                     xk::workloads::launch_map(c.size * width, from, to, c.stream);
                   })
                   .cpu([width](xk::chunk c, const float* from, float* to) {
                     for (std::size_t i = 0; i < c.size * width; ++i)
                       to[i] = from[i] * (1 - from[i]);
                   }));
}

}  // namespace

int main(int argc, char** argv) {
  return xk::tuning_main(argc, argv, [](xk::tuning_session& session) {
    const std::size_t items = session.device().device().ordinal < 0 ? 1 << 12 : 1 << 19;
    // More of the pageable job's time is fixed, so it needs more work to slow down as much.
    tune_map(session, items, 24, std::allocator<float>());
    tune_map(session, items, 23, xk::pinned_allocator<float>(session.device()));
  });
}
