#pragma once

// For the hidden cases, which every rank runs. They use CHECK, never REQUIRE: a rank that left a
// case early would strand the others.

#include <xferkit/mpi.hpp>

#include <catch2/catch_test_macros.hpp>

#include <string>
#include <vector>

#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/kernels.hpp"

namespace xferkit::test {

/// Starts MPI on first use.
[[nodiscard]] MPI_Comm world();
[[nodiscard]] int my_rank();
[[nodiscard]] std::vector<std::string> from_all(const std::string& text);
[[nodiscard]] bool same_on_all(const std::string& text);

[[nodiscard]] context host_context(const host_device& device = {},
                                   const context_options& options = isolated());

/// All that a group's reports must have in common.
[[nodiscard]] std::string ranking(const report& found);
/// The first candidate of this policy, or else a blank one.
[[nodiscard]] candidate entry_of(const report& found, const std::string& policy);

/// A short search among these plans.
[[nodiscard]] tune_options among(const std::vector<std::string>& plans);

/// This rank's data for `kernels::transform`.
struct problem {
  explicit problem(std::size_t items = 4096) : x(seeded(items, my_rank())), y(items) {}

  [[nodiscard]] any_job job() { return transform_job(x, y); }
  /// The job, with `before` called ahead of each chunk.
  [[nodiscard]] any_job job(std::function<void(const chunk&)> before);
  /// Whether a run by the context's own choice is right.
  [[nodiscard]] bool runs_on(context& device);

  std::vector<word> x;
  std::vector<word> y;
};

}  // namespace xferkit::test
