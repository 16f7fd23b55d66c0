#pragma once

#include <xferkit/context.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/command_line.hpp"
#include "cli/output.hpp"

namespace xferkit::cli {

/// A job whose data exists.
struct prepared_job {
  any_job job;
  std::shared_ptr<const void> data;  ///< Keeps the job's buffers alive.
  /// If set, the winner runs once on the real buffers, and this says what is wrong with them.
  std::function<std::optional<std::string>()> check;
};

/// Makes a job when its turn comes, so that only one job's data is held at a time.
struct job_factory {
  std::string label;
  std::function<prepared_job(const context&)> prepare;
};

/// Tunes one job.
using job_sink = std::function<void(const job_factory&)>;

/// What happens when there is no GPU and `--device` was not given.
enum class without_gpu { use_host_device, fail };

/// What every tuning program does, whatever its jobs: take the flags, open the device, tune, print
/// the reports and write the result file.
class tuning {
 public:
  explicit tuning(without_gpu fallback = without_gpu::use_host_device) : fallback_(fallback) {}

  /// They refer to this object.
  [[nodiscard]] std::vector<option> options();

  /// Without `--device`: the GPU, or else the fallback. The host device is announced.
  [[nodiscard]] context open_device() const;

  /// Tunes the jobs in order, and sums up several in a table. A wrong result goes into its job's
  /// report. Any other error ends the run, and the reports before it are still written.
  [[nodiscard]] exit_status tune(context& device, const std::vector<job_factory>& jobs) const;
  /// The same for the jobs that `produce` hands to the sink.
  [[nodiscard]] exit_status tune_each(context& device,
                                      const std::function<void(const job_sink&)>& produce) const;

  [[nodiscard]] bool wants_json() const { return output_.wants_json(); }

 private:
  /// Adds the job's report, and gives the checks that failed.
  std::vector<std::string> tune_one(context& device, const job_factory& factory,
                                    std::vector<report>& reports) const;
  void write_reports(const context& device, std::vector<report> reports) const;

  without_gpu fallback_;
  bool host_wanted_ = false;
  context_options context_options_;
  tune_options tune_options_;
  output output_;
};

}  // namespace xferkit::cli
