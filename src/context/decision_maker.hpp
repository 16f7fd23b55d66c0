#pragma once

#include <xferkit/export.hpp>

#include <optional>

#include "plan/job_records.hpp"
#include "tune/tuner.hpp"

namespace xferkit::detail {

/// Tunes a context's jobs, keeps the decisions, and reports on them.
class decision_maker {
 public:
  decision_maker(engine& machine, job_records& records)
      : machine_(machine), records_(records), events_(*machine.device.queues) {}

  [[nodiscard]] XFERKIT_EXPORT report tune(const bound_job& job, const tune_options& options,
                                           consensus& peers);
  /// The report of a decision that spares tuning, if there is one.
  [[nodiscard]] XFERKIT_EXPORT std::optional<report> recall(const bound_job& job,
                                                            const tune_options& options,
                                                            std::size_t processes = 1);
  [[nodiscard]] std::optional<report> online_report(const bound_job& job);

 private:
  [[nodiscard]] tuning_result search(const bound_job& job, const tune_options& options,
                                     consensus& peers);
  void remember(const bound_job& job, tuning_result& result, const std::string& objective,
                bool open_search);

  engine& machine_;
  job_records& records_;
  event_stock events_;
  std::optional<sensors> sensors_;
};

}  // namespace xferkit::detail
