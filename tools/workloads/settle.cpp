#include <stdexcept>

#include "workloads/catalogue.hpp"
#include "workloads/random.hpp"
#include "workloads/real_codes.hpp"

namespace xferkit::workloads {
namespace {

void settle_on_gpu(chunk c, const std::uint32_t* x, std::uint32_t* y) {
  const cudaError_t status = run_settle(c.size, x, y, c.scratch<unsigned>(1), c.stream);
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void settle_on_cpu(chunk c, const std::uint32_t* x, std::uint32_t* y) {
  std::transform(x, x + c.size, y, [](std::uint32_t value) {
    while (value > 255) value = (value >> 8U) + (value & 255U);
    return value;
  });
}

class settle_workload final : public workload {
 public:
  explicit settle_workload(const request& wanted)
      : workload(wanted),
        x_(allocate<std::uint32_t>(parts_of(sizeof(std::uint32_t)))),
        y_(allocate<std::uint32_t>(x_.size())) {
    generate(x_, random_integers<std::uint32_t>(1));
  }

  any_job job() override {
    return xferkit::job("settle", x_.size(), in(x_).split().named("x"), out(y_).split().named("y"))
        .gpu(settle_on_gpu)
        .cpu(settle_on_cpu);
  }

  void reset() override { poison(y_); }

  // Folding keeps the remainder by 255.
  [[nodiscard]] std::optional<std::string> check() const override {
    return compare(y_, [x = x_](std::size_t i) { return x[i] == 0 ? 0 : 1 + (x[i] - 1) % 255; });
  }

 private:
  array<std::uint32_t> x_;
  array<std::uint32_t> y_;
};

}  // namespace

recipe settle_recipe() {
  return {"settle", "iterates until nothing changes, and waits for the GPU after every pass",
          make<settle_workload>};
}

}  // namespace xferkit::workloads
