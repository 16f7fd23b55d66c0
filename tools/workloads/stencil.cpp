#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"
#include "workloads/random.hpp"

namespace xferkit::workloads {
namespace {

void stencil_on_cpu(chunk c, const float* x, float* y) {
  constexpr std::size_t last = stencil_width - 1;
  for (std::size_t row = c.begin; row < c.begin + c.size; ++row) {
    const float* north = row > 0 ? x - stencil_width : x;
    const float* south = row + 1 < c.total ? x + stencil_width : x;
    const auto update = [&](std::size_t i, std::size_t west, std::size_t east) {
      y[i] = 0.25F * ((north[i] + south[i]) + (x[west] + x[east]));
    };
    update(0, 0, 1);
    for (std::size_t i = 1; i < last; ++i) update(i, i - 1, i + 1);
    update(last, last - 1, last);
    x += stencil_width;
    y += stencil_width;
  }
}

class stencil_workload final : public workload {
 public:
  explicit stencil_workload(const request& wanted)
      : workload(wanted),
        x_(allocate<float>(
            detail::saturating_multiply(parts_of(stencil_width * sizeof(float)), stencil_width))),
        y_(allocate<float>(x_.size())) {
    generate(x_, random_floats(1));
  }

  any_job job() override {
    return xferkit::job("stencil", x_.size() / stencil_width,
                        in(x_).split(stencil_width).halo(1).named("x"),
                        out(y_).split(stencil_width).named("y"))
        .gpu([](chunk c, const float* x, float* y) {
          launch_stencil(c.begin, c.size, c.total, x, y, c.stream);
        })
        .cpu(stencil_on_cpu);
  }

  void reset() override { poison(y_); }

  [[nodiscard]] std::optional<std::string> check() const override {
    const auto mean = [x = x_](std::size_t i) {
      const std::size_t column = i % stencil_width;
      double sum = x[i >= stencil_width ? i - stencil_width : i];
      sum += x[i + stencil_width < x.size() ? i + stencil_width : i];
      sum += x[column > 0 ? i - 1 : i];
      sum += x[column + 1 < stencil_width ? i + 1 : i];
      return sum / 4;
    };
    return compare(y_, mean, 1e-6);
  }

 private:
  array<float> x_;
  array<float> y_;
};

}  // namespace

recipe stencil_recipe() {
  return {"stencil", "one Jacobi step on a 2-D grid, with a halo of one row",
          make<stencil_workload>};
}

}  // namespace xferkit::workloads
