#pragma once

#include <utility>
#include <vector>

#include "steps/kernels.hpp"
#include "support/model_cases.hpp"

namespace xferkit::test::stepped {

template <class Parameter>
[[nodiscard]] buffer<Parameter> shaped(const buffer<Parameter>& whole, const row_shape& shape) {
  return whole.split(shape.per_item)
      .halo(shape.before, shape.after)
      .ghosts(shape.ghosts_before, shape.ghosts_after);
}

/// A state of `items` rows, and what a plain loop over `blend` makes of it.
struct blending {
  blending(std::size_t rows, row_shape row) : items(rows), shape(row) {}

  [[nodiscard]] job<stepping<word>> work(std::size_t steps) { return on(state(values), steps); }

  [[nodiscard]] job<stepping<word>> on(const buffer<stepping<word>>& u, std::size_t steps) const {
    const auto step = [row = shape](chunk c, stepping<word> both) { blend(c, row, both); };
    return job("blend", items, shaped(u, shape)).gpu(step).cpu(step).steps(steps);
  }

  /// The values after one run of this many steps from `now`.
  [[nodiscard]] std::vector<word> after(std::size_t steps, std::vector<word> now) const {
    std::vector<word> next = now;
    const std::size_t first = shape.ghosts_before * shape.per_item;
    for (chunk all(0, items, items); all.step < steps; ++all.step) {
      blend(all, shape, {now.data() + first, next.data() + first});
      std::swap(now, next);
    }
    return now;
  }
  [[nodiscard]] comparison is_after(std::size_t steps) const {
    return same(values, after(steps, start));
  }

  std::size_t items;
  row_shape shape;
  std::vector<word> start = seeded(shape.elements(items), 1);
  std::vector<word> values = start;
};

[[nodiscard]] inline budgets on_device(std::size_t bytes) {
  budgets limits;
  limits.device = bytes;
  return limits;
}

}  // namespace xferkit::test::stepped
