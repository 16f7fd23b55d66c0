#pragma once

#include <xferkit/export.hpp>
#include <xferkit/plan.hpp>

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace xferkit {

/// What `tune` minimises. E is energy, t is time, and E0 and t0 are plain `cudaMemcpy`'s.
enum class objective {
  time,
  energy,
  edp,  ///< E * t
  eds,  ///< ((k - 1) * E / E0 + t / t0) / k
};

enum class status {
  ok,          ///< Timed, and its results matched a whole-buffer run's.
  unverified,  ///< Timed, but its results were not compared, or that could prove nothing.
  skipped,     ///< Not run.
  wrong,       ///< Its results differed.
  failed,      ///< It threw.
};

enum class language { cpp, c, fortran, python };

/// What holds the winner back.
enum class bottleneck { unknown, link, host_copy, latency, kernel };

[[nodiscard]] XFERKIT_EXPORT std::string_view to_string(objective value) noexcept;
[[nodiscard]] XFERKIT_EXPORT std::string_view to_string(status value) noexcept;
[[nodiscard]] XFERKIT_EXPORT std::string_view to_string(bottleneck value) noexcept;

/// One plan's showing. A sample is the wall time from data where the user keeps it to results
/// back there.
struct candidate {
  xferkit::plan plan;
  xferkit::status status = status::skipped;
  std::string reason;         ///< Why the status is not `ok`.
  double median_seconds = 0;  ///< 0 without samples.
  std::vector<double> samples_seconds;
  std::optional<double> joules;  ///< For one run, if it was measured.
  /// If not 0, only parts of this many items were timed, and the times are scaled up.
  std::size_t scaled_from_items = 0;
};

/// A stretch of device work in one run of the winner, timed from that run's first.
struct activity {
  enum class lane { upload, kernel, download };

  lane on = lane::kernel;
  std::size_t chunk = 0;  ///< Counted from 0.
  double begin_seconds = 0;
  double end_seconds = 0;
};

/// What `tune` found. Printing it gives the ranking, the limit, the verdict and advice.
struct report {
  std::string job;
  std::string tag;
  std::string backend;  ///< `cuda`, or `host` for the host device.
  std::string device;
  std::string memory;  ///< The kinds of memory that the job's data lives in, joined by `+`.
  xferkit::objective objective = objective::time;
  bool cold_cache = false;

  /// The work that was timed: a prefix of the job, if the job is huge.
  std::size_t items = 0;
  std::size_t bytes_in = 0;
  std::size_t bytes_out = 0;

  double kernel_seconds = 0;  ///< The function alone, on data that is on the device.
  /// What a plan that moves every declared byte needs: the kernel's time, or the time of the busier
  /// direction with the link to itself, whichever is longer. If the winner beats it, a note says
  /// why.
  double floor_seconds = 0;
  double baseline_seconds = 0;    ///< Plain `cudaMemcpy`, kernel, `cudaMemcpy`.
  double first_call_seconds = 0;  ///< What the first call cost on top: module loading, JIT.
  double tuning_seconds = 0;
  std::size_t throttled_samples = 0;  ///< Set aside because the GPU was slowed down.
  std::string digest;                 ///< Of the whole-buffer run's outputs.

  /// The winner first, then the other timed plans from best to worst, then the rest.
  std::vector<candidate> candidates;
  xferkit::bottleneck bottleneck = bottleneck::unknown;
  std::string verdict;
  std::vector<std::string> advice;  ///< Changes to the program, and what they would gain.
  std::vector<std::string> notes;   ///< What else a reader must know about these figures.
  std::vector<activity> timeline;

  double untuned_seconds = 0;  ///< By the plan that `run` follows without tuning; 0 if not timed.
  /// Like the floor, but at the lower rate that the link has while both directions are busy. That
  /// rate drifts, so this is no bound.
  double two_way_seconds = 0;

  /// Throws `error` if no plan won.
  [[nodiscard]] XFERKIT_EXPORT const candidate& best() const&;
  [[nodiscard]] candidate best() && { return best(); }
};

XFERKIT_EXPORT std::ostream& operator<<(std::ostream& stream, const report& value);

}  // namespace xferkit
