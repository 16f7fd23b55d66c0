#pragma once

#include <xferkit/context.hpp>

#include <catch2/catch_test_macros.hpp>

#include <functional>
#include <numeric>
#include <vector>

#include "support/array.hpp"
#include "support/kernels.hpp"

namespace xferkit::test {

/// A job that every policy can run, and whose result shows any chunk that was applied twice or not
/// at all. Its input is narrow enough to be packed.
class fault_subject {
 public:
  fault_subject(context& device, placement where, std::size_t items)
      : x_values_(narrow(seeded(items, 1))),
        y_values_(seeded(items, 2)),
        x_(device, where, x_values_),
        y_(device, where, y_values_) {}

  [[nodiscard]] any_job work() {
    const auto update = [](chunk c, const word* x, word* y, counter* sum) {
      kernels::update(c, x, y);
      *sum = std::accumulate(x, x + c.size, *sum);
    };
    return job("subject", x_.size(), in(x_).split(), inout(y_).split(),
               reduce(sum_, 0, std::plus<>()))
        .cpu(update)
        .contender("direct", update)
        .allow_hybrid();
  }

  void restore() {
    y_.assign(y_values_);
    sum_ = 0;
  }

  void check_input() const { CHECK(x_.holds(x_values_)); }

  void check_unchanged() const {
    check_input();
    CHECK(y_.holds(y_values_));
    CHECK(sum_ == 0);
  }

  void check_applied_once() const {
    std::vector<word> expected = y_values_;
    kernels::update(whole(expected.size()), x_values_.data(), expected.data());
    check_input();
    CHECK(y_.holds(expected));
    CHECK(sum_ == std::accumulate(x_values_.begin(), x_values_.end(), counter{0}));
  }

  /// Each output is either as it was or updated once.
  void check_applied_at_most_once() const {
    std::vector<word> expected = y_values_;
    kernels::update(whole(expected.size()), x_values_.data(), expected.data());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (y_.data()[i] == y_values_[i]) expected[i] = y_values_[i];
    }
    check_input();
    CHECK(y_.holds(expected));
  }

  [[nodiscard]] std::vector<const void*> arrays() const { return {x_.data(), y_.data()}; }

 private:
  static std::vector<word> narrow(std::vector<word> values) {
    for (word& value : values) value >>= 24U;
    return values;
  }

  std::vector<word> x_values_;
  std::vector<word> y_values_;
  guarded_array<word> x_;
  guarded_array<word> y_;
  counter sum_ = 0;
};

}  // namespace xferkit::test
