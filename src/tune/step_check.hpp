#pragma once

#include <string>
#include <vector>

#include "tune/explain/findings.hpp"
#include "tune/step_trials.hpp"

namespace xferkit::detail {

inline constexpr std::size_t checked_steps = 5;

struct step_check {
  bool must_run_whole = false;
  std::string doubt;  ///< Why it has proved nothing, if so.
  std::vector<finding> findings;
};

/// Compares a few steps in chunks with the same in one piece, and times the function. What it
/// disproves goes into `found`, and its digest, time and notes into `written`. Throws
/// `errc::wrong_result` if the job is wrong in chunks and too large for one.
[[nodiscard]] step_check check_steps(step_trials& trials, const tune_options& options,
                                     const step_conditions& conditions, job_findings& found,
                                     report& written);

}  // namespace xferkit::detail
