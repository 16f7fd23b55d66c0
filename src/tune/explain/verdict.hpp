#pragma once

#include <xferkit/policy.hpp>
#include <xferkit/report.hpp>

#include <cstddef>
#include <string>
#include <vector>

#include "plan/cost_model.hpp"
#include "tune/explain/findings.hpp"

namespace xferkit::detail {

/// The job's time with some of its buffers in another kind of memory.
struct relocation {
  finding change;
  std::string policy;
  double seconds = 0;
  bool scaled = false;      ///< From a time for the first items.
  double once_seconds = 0;  ///< What it takes to make the change, and to undo it.
};

/// Fills in a report's floor, bottleneck and verdict, from its figures and its winner's schedule.
/// The relocations that gain become its first advice, the largest gain first. `cores` is how many
/// threads a plan could have used.
void explain(report& found, const schedule& winner, const job_shape& shape,
             const machine_rates& rates, std::size_t cores, std::vector<relocation> measured,
             const wording& words);

}  // namespace xferkit::detail
