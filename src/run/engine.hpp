#pragma once

#include <xferkit/options.hpp>

#include <memory>
#include <vector>

#include "memory/scratch.hpp"
#include "platform/locality.hpp"
#include "run/job_run.hpp"
#include "transfer/copier.hpp"

namespace xferkit::detail {

/// A device with all that it takes to run jobs on it.
struct engine {
  /// Fills in what `options` leaves open from the environment and the machine.
  engine(backend opened, const context_options& options);

  /// What plans may be chosen for: `info`, with the budgets less what `kept` objects and the like
  /// hold now, and without registration unless `may_register`.
  [[nodiscard]] device_info available() const;
  /// The memory of one kind that is kept for later runs.
  [[nodiscard]] std::size_t held(memory_kind kind) const;
  /// What the budget and the device have, less the room in which jobs' other bytes pass through.
  [[nodiscard]] std::size_t room_to_keep() const;
  /// Waits for queued transfers, and frees it.
  void release_memory(memory_kind kind) noexcept;
  /// Shares the device budget out between scratch memory and a run that needs this much.
  void balance_device_memory(std::size_t need);

  /// A run that nobody else holds.
  [[nodiscard]] std::shared_ptr<job_run> new_run();
  [[nodiscard]] std::shared_ptr<job_run> new_run(const bound_job& job);
  /// The jobs that queued runs have kept alive, and no longer need.
  [[nodiscard]] std::vector<std::shared_ptr<const job_data>> release_ended_jobs();

 private:
  std::vector<int> cpus_;

 public:
  backend device;
  device_info info;
  bool may_register = false;  ///< Whether plans that nobody named may pin the user's memory.
  locality near;
  memory_budget memory;
  block_pool pool;
  scratch temporaries;
  stream_order order;
  team workers;

 private:
  std::vector<std::shared_ptr<job_run>> runs_;
  std::vector<std::shared_ptr<const job_data>> ended_jobs_;

 public:
  mover moves;  // After all that queued transfers use, since its end waits for them.
  detail::copier copier;
};

}  // namespace xferkit::detail
