#pragma once

#include <xferkit/plan.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "memory/scratch.hpp"
#include "plan/decisions/findings.hpp"

namespace xferkit::detail {

/// Everything that a decision depends on.
struct decision_key {
  std::string job;
  std::string tag;
  std::string declarations;  ///< With each buffer's size bucket and kind of memory.
  std::string objective;
  std::string backend;
  std::string gpu;
  std::string driver;
  std::size_t threads = 0;
  std::string build;

  /// What identifies a job on any machine and in any build, as frozen decisions must.
  [[nodiscard]] auto portable() const { return std::tie(job, tag, declarations, backend); }
  [[nodiscard]] auto all() const {
    return std::tuple_cat(portable(), std::tie(objective, gpu, driver, threads, build));
  }
};

struct decision {
  decision_key key;
  xferkit::plan plan;
  double seconds = 0;     ///< One run's time,
  std::size_t bytes = 0;  ///< when this many bytes travelled, times the job's steps.
  std::string digest;
  std::uint64_t tuned_at = 0;  ///< Seconds since 1970.
  bool stale = false;
  decision_findings findings = {};
  std::vector<scratch_sample> scratch = {};  ///< So that a smaller budget can rule the plan out.

  [[nodiscard]] bool is_disproved_by(const job_findings& found) const {
    return (found.must_run_whole && !findings.one_chunk) || found.shows_wrong(plan);
  }

  /// Whether the policy must be kept from choosing a chunk size. One in the plan is deliberate.
  [[nodiscard]] bool stays_one_chunk() const {
    return findings.one_chunk && !plan.setting("chunk");
  }
};

}  // namespace xferkit::detail
