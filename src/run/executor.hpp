#pragma once

#include <xferkit/plan.hpp>
#include <xferkit/schedule.hpp>

#include <memory>
#include <string>
#include <vector>

#include "memory/workspace.hpp"
#include "run/cpu_share.hpp"
#include "run/in_place_launch.hpp"
#include "run/pipeline.hpp"

namespace xferkit::detail {

/// Runs every schedule, and owns ordering, errors and clean-up. One thread at a time, with the
/// device current. Whatever happens, a call returns with nothing in flight and the user's memory
/// registered and advised as it was.
class executor {
 public:
  executor(const backend& device, memory_budget& memory, team& workers);

  /// Works out a run without starting it. Throws the reason if the job, the device or a budget
  /// rules the schedule out. The result holds until the next call.
  const layout& check(const bound_job& job, const schedule& planned);
  /// Like `check`, and also takes the memory that the run needs.
  void acquire(const bound_job& job, const schedule& planned);

  /// Acquires, then calls the function once for each chunk, after the default streams' work.
  /// `name` goes into errors.
  void run(const bound_job& job, const schedule& planned, const plan& name,
           run_observer* observer = nullptr);

  /// Whether the last run got as far as queueing work. If not, another plan may still be tried.
  [[nodiscard]] bool started() const { return started_; }
  /// Why the last run staged memory that it was to register; empty if it did not.
  [[nodiscard]] const std::string& registration_failure() const { return registration_failure_; }

  [[nodiscard]] workspace& memory() { return workspace_; }

 private:
  void register_buffers(const bound_job& job, const schedule& planned);
  void advise_buffers(const bound_job& job);
  void withdraw_advice(bool bring_home);
  void run_contender(const std::string& name);
  void run_chunks(const schedule& planned);
  void run_laid_out(const bound_job& job, const schedule& planned);
  void clean_up_after_failure() noexcept;

  const backend& device_;
  memory_budget& budget_;
  team& workers_;
  workspace workspace_;
  pipeline pipeline_;
  in_place_launch in_place_;
  cpu_share cpu_;

  run_state run_;
  std::vector<std::shared_ptr<const void>> pins_;
  std::vector<const bound_buffer*> advised_;
  bool started_ = false;
  std::string registration_failure_;
};

}  // namespace xferkit::detail
