// The tuning program that scripts/gate-rates runs. With XFERKIT_GATE_SLOWED set, each item holds 23
// floats instead of 20, so the jobs copy and compute 15% more.

#include <xferkit/tuning_main.hpp>
#include <xferkit/xferkit.hpp>

#include <cstdlib>
#include <vector>

#include "workloads/kernels.hpp"
#include "workloads/random.hpp"

namespace xk = xferkit;

namespace {

template <class Allocator>
void tune_map(xk::tuning_session& session, std::size_t items, const Allocator& allocator) {
  const std::size_t width = std::getenv("XFERKIT_GATE_SLOWED") != nullptr ? 23 : 20;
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
    tune_map(session, items, std::allocator<float>());
    tune_map(session, items, xk::pinned_allocator<float>(session.device()));
  });
}
