#include <xferkit/detail/run_cub.hpp>

#include <fmt/format.h>

#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"
#include "workloads/random.hpp"

namespace xferkit::workloads {
namespace {

void filter_on_gpu(chunk c, const std::uint32_t* x, appender<std::uint32_t> kept) {
  run_cub(c, [&](void* storage, std::size_t& bytes) {
    return launch_filter(storage, bytes, c.size, x, kept.data, kept.count, c.stream);
  });
}

void filter_on_cpu(chunk c, const std::uint32_t* x, appender<std::uint32_t> kept) {
  // There is room for every item, and a store costs less than a branch that cannot be predicted.
  std::size_t count = 0;
  for (std::size_t i = 0; i < c.size; ++i) {
    kept.data[count] = x[i];
    count += x[i] < filter_limit ? 1 : 0;
  }
  *kept.count = count;
}

class filter_workload final : public workload {
 public:
  explicit filter_workload(const request& wanted)
      : workload(wanted),
        x_(allocate<std::uint32_t>(parts_of(sizeof(std::uint32_t)))),
        kept_(allocate<std::uint32_t>(x_.size())),
        count_(allocate<std::size_t>(1)) {
    generate(x_, random_integers<std::uint32_t>(1));
    const std::size_t count =
        add_up(x_.size(), [x = x_](std::size_t i) { return x[i] < filter_limit ? 1U : 0U; });
    expected_.resize(count);
    for (std::size_t i = 0, found = 0; found < count; ++i) {
      expected_[found] = x_[i];
      found += x_[i] < filter_limit ? 1 : 0;
    }
  }

  any_job job() override {
    return xferkit::job("filter", x_.size(), in(x_).split().named("x"),
                        append(kept_, count_[0]).at_most(1).named("kept"))
        .gpu(filter_on_gpu)
        .cpu(filter_on_cpu);
  }

  void reset() override {
    poison(kept_);
    poison(count_);
  }

  [[nodiscard]] std::optional<std::string> check() const override {
    if (count_[0] != expected_.size()) {
      return fmt::format("the count is {}, expected {}", count_[0], expected_.size());
    }
    return compare(array<std::uint32_t>(kept_.data(), expected_.size()),
                   [this](std::size_t i) { return expected_[i]; });
  }

 private:
  array<std::uint32_t> x_;
  array<std::uint32_t> kept_;
  array<std::size_t> count_;
  std::vector<std::uint32_t> expected_;
};

}  // namespace

recipe filter_recipe() {
  return {"filter", "keeps a quarter of its input, in order, with CUB", make<filter_workload>};
}

}  // namespace xferkit::workloads
