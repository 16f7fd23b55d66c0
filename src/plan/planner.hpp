#pragma once

#include <optional>

#include "plan/job_records.hpp"

namespace xferkit::detail {

/// Runs jobs by the plans that their records give, falls back where memory is short, and tells the
/// records what the runs have shown.
class planner {
 public:
  planner(engine& machine, job_records& records) : machine_(machine), records_(records) {}

  /// By the named plan, if there is one. With a stream, the run is queued on it.
  void run(job_run& current, const plan* named, std::optional<queue> stream = {});

 private:
  void run_unnamed(job_run& current, std::optional<queue> stream);
  /// False if there is nothing to learn, and so nothing has run.
  [[nodiscard]] bool run_learning(job_run& current, job_record& known);
  void run_recorded(job_run& current, job_record& known);
  void queue_recorded(job_run& current, job_record& known, queue stream);
  void run_stand_in(job_run& current, job_record& known, const error& refusal,
                    std::optional<queue> stream);
  void learn_from(const bound_job& job, job_record& known, double seconds, bool allocated);

  engine& machine_;
  job_records& records_;
};

}  // namespace xferkit::detail
