#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "run/scenario.hpp"
#include "support/cases.hpp"
#include "support/model_kernels.hpp"

namespace xferkit::test {

/// A new context of the source's kind, with a device budget.
[[nodiscard]] inline context open_with(devices& source, std::size_t device_budget,
                                       std::uint64_t seed = 1) {
  context_options options = isolated();
  options.budgets.device = device_budget;
  if (!source.on_gpu()) return context(host_device{seed}, options);
  shared_gpu();
  return context(options);
}

/// The chunks that a function was called for.
struct chunk_log {
  /// Whether they follow each other from the first item to the last.
  [[nodiscard]] bool covers(std::size_t items) const {
    std::size_t next = 0;
    for (const chunk& each : chunks) {
      if (each.begin != next || each.size == 0) return false;
      next += each.size;
    }
    return next == items;
  }

  [[nodiscard]] std::size_t largest() const {
    std::size_t most = 0;
    for (const chunk& each : chunks) most = std::max(most, each.size);
    return most;
  }

  std::vector<chunk> chunks;
};

}  // namespace xferkit::test
