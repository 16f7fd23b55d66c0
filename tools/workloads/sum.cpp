#include <xferkit/detail/run_cub.hpp>

#include <functional>
#include <numeric>

#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"
#include "workloads/random.hpp"

namespace xferkit::workloads {
namespace {

void sum_on_gpu(chunk c, const std::uint32_t* x, std::uint64_t* total) {
  run_cub(c, [&](void* storage, std::size_t& bytes) {
    return launch_sum(storage, bytes, c.size, x, total, c.stream);
  });
}

class sum_workload final : public workload {
 public:
  explicit sum_workload(const request& wanted)
      : workload(wanted),
        x_(allocate<std::uint32_t>(parts_of(sizeof(std::uint32_t)))),
        total_(allocate<std::uint64_t>(1)) {
    generate(x_, random_integers<std::uint32_t>(1));
    expected_ = add_up(x_.size(), [x = x_](std::size_t i) { return x[i]; });
  }

  any_job job() override {
    return xferkit::job("sum", x_.size(), in(x_).split().named("x"),
                        xferkit::reduce(total_[0], std::uint64_t{0}, std::plus<>()).named("total"))
        .gpu(sum_on_gpu)
        .cpu([](chunk c, const std::uint32_t* x, std::uint64_t* total) {
          *total = std::accumulate(x, x + c.size, *total);
        })
        .allow_hybrid();
  }

  void reset() override { poison(total_); }

  [[nodiscard]] std::optional<std::string> check() const override {
    return compare(total_, [this](std::size_t /*index*/) { return expected_; });
  }

 private:
  array<std::uint32_t> x_;
  array<std::uint64_t> total_;
  std::uint64_t expected_ = 0;
};

}  // namespace

recipe sum_recipe() {
  return {"sum", "adds up 32-bit integers with CUB: one number comes back", make<sum_workload>};
}

}  // namespace xferkit::workloads
