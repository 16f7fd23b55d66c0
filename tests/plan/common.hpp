#pragma once

#include <xferkit/xferkit.hpp>

#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "support/errors.hpp"
#include "support/process.hpp"
#include "support/stand_in.hpp"

namespace xferkit::test {

/// A job that adds 1 to each element, so the data shows how often it ran.
struct counting_job {
  explicit counting_job(std::size_t items = 256);

  /// Gives any job on one `inout` buffer of `int` this one's function.
  [[nodiscard]] any_job with_counting(job<int*> declared);
  [[nodiscard]] any_job work(const std::string& name = "count");

  [[nodiscard]] bool ran_exactly(int times) const;

  std::vector<int> data;
  std::atomic<int> starts{0};          ///< Calls for a first chunk.
  std::chrono::microseconds delay{0};  ///< Of each such call.
};

/// An empty cache folder and a job.
struct cache_case : counting_job {
  [[nodiscard]] context_options options() const;
  /// A new context that uses the folder, as a later process would.
  [[nodiscard]] context open(const host_device& device = {}) const;

  /// Whether `tune_once` answers without calling the function.
  [[nodiscard]] bool recalls(context& device, const any_job& asked);
  [[nodiscard]] bool recalls(const any_job& asked);
  /// Whether a new context follows a stored decision for this job. It tunes nothing.
  [[nodiscard]] bool follows_marked_plan(const any_job& asked) const;

  /// Tunes `work()`, and replaces the stored winner with `marked_plan`. Gives the entry's path.
  std::string store_marked_decision();
  [[nodiscard]] std::vector<std::string> entries() const;

  temporary_folder folder;
  std::string cache = folder / "cache";
};

/// A valid plan that is never a default or a winner.
inline constexpr const char* marked_plan = "pipelined:chunk=777B,depth=2";

/// Sets a key of a file's first decision, or its `format`, to this JSON.
void set_field(const std::string& path, const std::string& key, const std::string& json);

/// What `action` writes to standard error.
[[nodiscard]] std::string warnings_of(const std::function<void()>& action);

/// decisions-format-1.json and calibration-format-1.json, which must stay readable for good.
[[nodiscard]] std::string stored_decisions();
[[nodiscard]] std::string stored_calibration();

}  // namespace xferkit::test
