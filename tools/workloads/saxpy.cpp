#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"
#include "workloads/random.hpp"

namespace xferkit::workloads {
namespace {

// nvcc fuses the multiplication and the addition, and host compilers may not.
constexpr double saxpy_tolerance = 1e-6;

class saxpy_workload final : public workload {
 public:
  explicit saxpy_workload(const request& wanted)
      : workload(wanted),
        x_(allocate<float>(parts_of(sizeof(float)))),
        y_(allocate<float>(x_.size())) {
    generate(x_, random_floats(1));
  }

  any_job job() override {
    return xferkit::job("saxpy", x_.size(), in(x_).split().named("x"),
                        inout(y_).split().tolerance(saxpy_tolerance).named("y"))
        .gpu([](chunk c, const float* x, float* y) {
          launch_saxpy(c.size, saxpy_factor, x, y, c.stream);
        })
        .cpu([](chunk c, const float* x, float* y) {
          for (std::size_t i = 0; i < c.size; ++i) y[i] += saxpy_factor * x[i];
        });
  }

  void reset() override { generate(y_, random_floats(2)); }

  [[nodiscard]] std::optional<std::string> check() const override {
    const auto expected = [x_at = random_floats(1), y_at = random_floats(2)](std::size_t i) {
      return double{saxpy_factor} * x_at(i) + y_at(i);
    };
    return compare(y_, expected, saxpy_tolerance);
  }

 private:
  array<float> x_;
  array<float> y_;
};

}  // namespace

recipe saxpy_recipe() {
  return {"saxpy", "y = a * x + y: two arrays go in, one comes back", make<saxpy_workload>};
}

}  // namespace xferkit::workloads
