#include <xferkit/context.hpp>

#include <array>

#include "workloads/catalogue.hpp"
#include "workloads/cublas.hpp"
#include "workloads/random.hpp"

namespace xferkit::workloads {
namespace {

// cuBLAS may add in another order for another batch count. With factors this short, every sum of
// 32 products fits in a float's 24 bits, so that all orders give the same result.
constexpr unsigned left_factor_bits = 12;
constexpr unsigned right_factor_bits = 7;

/// Uniform over the multiples of 2^-bits in [0, 1).
auto short_floats(std::uint64_t seed, unsigned bits) {
  return [seed, bits, unit = 1.0F / static_cast<float>(1U << bits)](std::size_t index) {
    return static_cast<float>(static_cast<int>(random_bits(seed, index) >> (64 - bits))) * unit;
  };
}

void gemm_on_cpu(chunk part, const float* a, const float* b, float* c) {
  for (std::size_t row = 0; row < part.size * gemm_order; ++row) {
    const float* right = b + row / gemm_order * gemm_elements;
    std::array<float, gemm_order> sums{};
    for (std::size_t k = 0; k < gemm_order; ++k) {
      const float factor = a[row * gemm_order + k];
      for (std::size_t j = 0; j < gemm_order; ++j) sums[j] += factor * right[k * gemm_order + j];
    }
    std::copy(sums.begin(), sums.end(), c + row * gemm_order);
  }
}

bool is_gpu(const context& owner) {
  return owner.device().ordinal >= 0;
}

/// The check compares c w with a (b w) for a vector w, which is exact in doubles and far cheaper
/// than multiplying the matrices again.
class gemm_workload final : public workload {
 public:
  explicit gemm_workload(const request& wanted)
      : workload(wanted),
        a_(allocate<float>(
            detail::saturating_multiply(parts_of(gemm_elements * sizeof(float)), gemm_elements))),
        b_(allocate<float>(a_.size())),
        c_(allocate<float>(a_.size())),
        expected_(a_.size() / gemm_order) {
    if (is_gpu(wanted.owner)) require_cublas();
    generate(a_, short_floats(1, left_factor_bits));
    generate(b_, short_floats(2, right_factor_bits));
    const std::vector<double> right = weighted_row_sums(b_);
    generate(array<double>(expected_.data(), expected_.size()), [&](std::size_t row) {
      const double* vector = &right[row - row % gemm_order];
      double sum = 0;
      for (std::size_t k = 0; k < gemm_order; ++k) sum += a_[row * gemm_order + k] * vector[k];
      return sum;
    });
  }

  any_job job() override {
    return xferkit::job("gemm", a_.size() / gemm_elements, in(a_).split(gemm_elements).named("a"),
                        in(b_).split(gemm_elements).named("b"),
                        out(c_).split(gemm_elements).named("c"))
        .gpu([this](chunk part, const float* a, const float* b, float* c) {
          library_.launch(part.size, a, b, c, part.stream);
        })
        .cpu(gemm_on_cpu);
  }

  void reset() override { poison(c_); }

  [[nodiscard]] std::optional<std::string> check() const override {
    std::vector<double> sums = weighted_row_sums(c_);
    const auto mistake = compare(array<double>(sums.data(), sums.size()),
                                 [this](std::size_t row) { return expected_[row]; });
    if (!mistake) return std::nullopt;
    return "in the weighted sums of the rows, " + *mistake;
  }

 private:
  [[nodiscard]] std::vector<double> weighted_row_sums(array<float> matrices) const {
    std::vector<double> sums(matrices.size() / gemm_order);
    generate(array<double>(sums.data(), sums.size()), [matrices](std::size_t row) {
      double sum = 0;
      for (unsigned j = 0; j < gemm_order; ++j) sum += (j + 1.0) * matrices[row * gemm_order + j];
      return sum;
    });
    return sums;
  }

  array<float> a_;
  array<float> b_;
  array<float> c_;
  std::vector<double> expected_;
  batched_gemm library_;
};

}  // namespace

recipe gemm_recipe() {
  return {"gemm", "multiplies pairs of 32 x 32 matrices with cuBLAS", make<gemm_workload>,
          [](const context& owner) { return !is_gpu(owner) || can_load_cublas(); }};
}

}  // namespace xferkit::workloads
