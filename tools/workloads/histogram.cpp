#include <functional>
#include <mutex>

#include "workloads/catalogue.hpp"
#include "workloads/kernels.hpp"
#include "workloads/random.hpp"

namespace xferkit::workloads {
namespace {

/// Counts random values, which are uniform over the bins and have no higher bits.
class counting_workload : public workload {
 public:
  any_job job() override {
    return xferkit::job(name_, x_.size(), in(x_).split().named("x"),
                        xferkit::reduce(counts_, 0, std::plus<>()).named("counts"))
        .gpu([rule = rule_](chunk c, const std::uint32_t* x, std::uint64_t* counts) {
          launch_histogram(c.size, rule, x, counts, c.stream);
        })
        .cpu([rule = rule_](chunk c, const std::uint32_t* x, std::uint64_t* counts) {
          for (std::size_t i = 0; i < c.size; ++i) ++counts[(x[i] >> rule.shift) & (rule.bins - 1)];
        });
  }

  void reset() override { poison(counts_); }

  [[nodiscard]] std::optional<std::string> check() const override {
    return compare(counts_, [this](std::size_t bin) { return expected_[bin]; });
  }

 protected:
  counting_workload(const request& wanted, const char* name, binning rule)
      : workload(wanted),
        name_(name),
        rule_(rule),
        x_(allocate<std::uint32_t>(parts_of(sizeof(std::uint32_t)))),
        counts_(allocate<std::uint64_t>(rule.bins)),
        expected_(rule.bins) {
    // Each value is made from its bin, so the expected counts do not rest on reading it back.
    const std::uint32_t bin_width = 1U << rule.shift;
    std::mutex mutex;
    in_parallel(x_.size(), [&](std::size_t begin, std::size_t end) {
      std::vector<std::uint64_t> made(rule.bins);
      for (std::size_t i = begin; i < end; ++i) {
        const std::uint64_t bits = random_bits(1, i);
        const std::uint64_t bin = (bits >> 32U) & (rule.bins - 1);
        x_[i] = static_cast<std::uint32_t>(bin * bin_width + (bits & (bin_width - 1)));
        ++made[bin];
      }
      const std::lock_guard lock(mutex);
      for (std::size_t bin = 0; bin < rule.bins; ++bin) expected_[bin] += made[bin];
    });
  }

 private:
  const char* name_;
  binning rule_;
  array<std::uint32_t> x_;
  array<std::uint64_t> counts_;
  std::vector<std::uint64_t> expected_;
};

struct histogram_workload final : counting_workload {
  explicit histogram_workload(const request& wanted)
      : counting_workload(wanted, "histogram", histogram_binning) {}
};

struct labels_workload final : counting_workload {
  explicit labels_workload(const request& wanted)
      : counting_workload(wanted, "labels", labels_binning) {}
};

}  // namespace

recipe histogram_recipe() {
  return {"histogram", "counts 32-bit values in 1024 bins", make<histogram_workload>};
}

recipe labels_recipe() {
  return {"labels", "counts 32-bit values below 256, which pack well", make<labels_workload>};
}

}  // namespace xferkit::workloads
