#pragma once

#include <xferkit/context.hpp>

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "harness/session.hpp"
#include "harness/timing.hpp"
#include "scoreboard.hpp"
#include "util/units.hpp"
#include "workloads/workload.hpp"

namespace xferkit::targets {

using harness::action;
using harness::after_pause;
using harness::figures;
using harness::interleave;
using harness::seconds_of;
using harness::turn;
using harness::warm;

/// What the flags choose. The defaults are the sizes at which the targets are stated.
struct setup {
  bool on_host = false;
  std::size_t large_bytes = 256 * detail::mib;
  std::size_t huge_bytes = 8 * detail::gib;
  std::vector<std::size_t> search_sizes{64 * detail::kib, 4 * detail::mib, 256 * detail::mib};
  std::vector<std::size_t> online_sizes{64 * detail::kib, 4 * detail::mib, 64 * detail::mib};
  std::size_t online_searches = 10;  ///< For each case.
  std::size_t soak_runs = 100'000;
  unsigned layouts = 200;  ///< For each count of cores.
  unsigned first_seed = 1;

  /// A new context, which neither reads nor stores decisions unless `options` name a folder.
  [[nodiscard]] context open(context_options options = {}) const;
};

struct experiment {
  std::string name;
  /// Throws if a call fails or a result is wrong.
  std::function<figures(const setup&, scoreboard&)> run;
};

[[nodiscard]] std::vector<experiment> copy_experiments(const setup& chosen);
// These need a GPU, and have no experiments for the host device.
[[nodiscard]] std::vector<experiment> asynchronous_experiments(const setup& chosen);
[[nodiscard]] std::vector<experiment> cycling_experiments(const setup& chosen);
[[nodiscard]] std::vector<experiment> guest_experiments(const setup& chosen);
[[nodiscard]] std::vector<experiment> layout_experiments(const setup& chosen);
[[nodiscard]] std::vector<experiment> single_copy_experiments(const setup& chosen);
[[nodiscard]] std::vector<experiment> promise_experiments(const setup& chosen);
[[nodiscard]] std::vector<experiment> step_experiments(const setup& chosen);
[[nodiscard]] std::vector<experiment> view_experiments(const setup& chosen);
/// Only in a build with the Fortran module.
[[nodiscard]] std::vector<experiment> binding_experiments(const setup& chosen);
[[nodiscard]] std::vector<experiment> run_experiments(const setup& chosen);
[[nodiscard]] std::vector<experiment> footprint_experiments(const setup& chosen);
[[nodiscard]] std::vector<experiment> search_experiments(const setup& chosen);
[[nodiscard]] std::vector<experiment> untuned_experiments(const setup& chosen);

/// Throws if the workload's results are wrong.
void require_right(const workloads::workload& data);
/// Does so after one `run` from the workload's starting state.
void verify(workloads::workload& data, const action& run);

}  // namespace xferkit::targets
