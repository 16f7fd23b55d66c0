#include <algorithm>
#include <array>

#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"
#include "workloads/random.hpp"

namespace xferkit::workloads {
namespace {

constexpr std::uint16_t heavy_step(std::uint16_t state) {
  return static_cast<std::uint16_t>(state * heavy_multiplier + heavy_increment);
}

constexpr std::uint16_t heavy_final_state(std::uint16_t state) {
  for (int step = 0; step < heavy_steps; ++step) state = heavy_step(state);
  return state;
}

/// Steps a batch of generators together, which the compiler turns into vector instructions.
void heavy_on_cpu(chunk c, const std::uint16_t* x, std::uint16_t* y) {
  std::array<std::uint16_t, 64> batch{};
  for (std::size_t begin = 0; begin < c.size; begin += batch.size()) {
    const std::size_t count = std::min(batch.size(), c.size - begin);
    std::copy_n(x + begin, count, batch.begin());
    for (int step = 0; step < heavy_steps; ++step) {
      for (std::uint16_t& state : batch) state = heavy_step(state);
    }
    std::copy_n(batch.begin(), count, y + begin);
  }
}

class heavy_workload final : public workload {
 public:
  explicit heavy_workload(const request& wanted)
      : workload(wanted),
        x_(allocate<std::uint16_t>(parts_of(sizeof(std::uint16_t)))),
        y_(allocate<std::uint16_t>(x_.size())) {
    generate(x_, random_integers<std::uint16_t>(1));
  }

  any_job job() override {
    return xferkit::job("heavy", x_.size(), in(x_).split().named("x"), out(y_).split().named("y"))
        .gpu([](chunk c, const std::uint16_t* x, std::uint16_t* y) {
          launch_heavy(c.size, x, y, c.stream);
        })
        .cpu(heavy_on_cpu);
  }

  void reset() override { poison(y_); }

  // Any number of steps is an affine function of the first state, so two points determine it.
  [[nodiscard]] std::optional<std::string> check() const override {
    constexpr std::uint32_t offset = heavy_final_state(0);
    constexpr std::uint32_t slope = heavy_final_state(1) - offset;
    return compare(y_, [x_at = random_integers<std::uint16_t>(1)](std::size_t i) {
      return static_cast<std::uint16_t>(slope * x_at(i) + offset);
    });
  }

 private:
  array<std::uint16_t> x_;
  array<std::uint16_t> y_;
};

}  // namespace

recipe heavy_recipe() {
  return {"heavy", "y = f(x), where f takes about as long as one transfer", make<heavy_workload>};
}

}  // namespace xferkit::workloads
