#include <algorithm>

#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"
#include "workloads/random.hpp"

namespace xferkit::workloads {
namespace {

void reread_on_cpu(chunk c, const std::uint32_t* x, std::uint32_t* y) {
  std::fill_n(y, c.size, 0);
  for (std::uint32_t pass = 0; pass < reread_passes; ++pass) {
    const std::size_t first = (c.begin + pass * reread_distance(c.total)) % c.total;
    const std::size_t before_wrap = std::min(c.size, c.total - first);
    for (std::size_t i = 0; i < before_wrap; ++i) y[i] += (pass + 1) * x[first + i];
    for (std::size_t i = before_wrap; i < c.size; ++i) y[i] += (pass + 1) * x[i - before_wrap];
  }
}

class reread_workload final : public workload {
 public:
  explicit reread_workload(const request& wanted)
      : workload(wanted),
        x_(allocate<std::uint32_t>(parts_of(sizeof(std::uint32_t)))),
        y_(allocate<std::uint32_t>(x_.size())) {
    generate(x_, random_integers<std::uint32_t>(1));
  }

  any_job job() override {
    return xferkit::job("reread", x_.size(), in(x_).named("x"), out(y_).split().named("y"))
        .gpu([](chunk c, const std::uint32_t* x, std::uint32_t* y) {
          launch_reread(c.begin, c.size, c.total, x, y, c.stream);
        })
        .cpu(reread_on_cpu);
  }

  void reset() override { poison(y_); }

  [[nodiscard]] std::optional<std::string> check() const override {
    return compare(y_, [x = x_, distance = reread_distance(x_.size())](std::size_t position) {
      std::uint32_t sum = 0;
      for (std::uint32_t factor = 1; factor <= reread_passes; ++factor) {
        sum += factor * x[position];
        position += distance;
        if (position >= x.size()) position -= x.size();
      }
      return sum;
    });
  }

 private:
  array<std::uint32_t> x_;
  array<std::uint32_t> y_;
};

}  // namespace

recipe reread_recipe() {
  return {"reread", "reads each input 8 times, from far apart", make<reread_workload>};
}

}  // namespace xferkit::workloads
