#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"
#include "workloads/random.hpp"

namespace xferkit::workloads {
namespace {

class map_workload final : public workload {
 public:
  explicit map_workload(const request& wanted)
      : workload(wanted),
        x_(allocate<float>(parts_of(sizeof(float)))),
        y_(allocate<float>(x_.size())) {
    generate(x_, random_floats(1));
  }

  // No product feeds a sum, so no compiler can fuse them: the GPU and the CPU agree bit for bit.
  any_job job() override {
    return xferkit::job("map", x_.size(), in(x_).split().named("x"), out(y_).split().named("y"))
        .gpu([](chunk c, const float* x, float* y) { launch_map(c.size, x, y, c.stream); })
        .cpu([](chunk c, const float* x, float* y) {
          for (std::size_t i = 0; i < c.size; ++i) y[i] = x[i] * (1 - x[i]);
        });
  }

  void reset() override { poison(y_); }

  [[nodiscard]] std::optional<std::string> check() const override {
    const auto expected = [x_at = random_floats(1)](std::size_t i) {
      const double x = x_at(i);
      return x - x * x;
    };
    return compare(y_, expected, 1e-7);
  }

 private:
  array<float> x_;
  array<float> y_;
};

}  // namespace

recipe map_recipe() {
  return {"map", "y = f(x): as many bytes come back as go in", make<map_workload>};
}

}  // namespace xferkit::workloads
