#pragma once

namespace xferkit::detail {

/// What tuning learned about a job, beyond its best plan. It limits what the library may pick
/// later.
struct decision_findings {
  bool one_chunk = false;  ///< The winner was checked as one chunk, and must not grow into more.
  bool must_run_whole = false;  ///< Chunks were wrong, or could not be checked: at any size.
  bool had_wrong_plan = false;  ///< So no plan that has not been checked may be tried.
};

}  // namespace xferkit::detail
