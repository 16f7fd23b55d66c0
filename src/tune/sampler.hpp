#pragma once

#include <xferkit/options.hpp>

#include <vector>

#include "system/process.hpp"
#include "tune/consensus.hpp"
#include "tune/trial.hpp"

namespace xferkit::detail {

/// A plan with its schedule for the job at hand.
struct arranged_plan {
  xferkit::plan plan;
  xferkit::schedule schedule;
};

/// Runs trials and times them, and keeps the time that tuning has taken.
class sampler {
 public:
  sampler(engine& machine, const tune_options& options, consensus& team)
      : machine_(machine), options_(options), team_(team) {}

  /// One run from a restored start, for its results. Returns its time, which is not a sample.
  double run_watched(trial& data, const arranged_plan& way, std::byte poison,
                     run_observer& watcher);

  /// One turn in a race: one sample, or several if they are short. In a team every process starts
  /// each run together and gets the slowest one's time, and a failure in one is thrown in all.
  [[nodiscard]] std::vector<double> visit(trial& data, const arranged_plan& way);

  [[nodiscard]] double elapsed() const { return clock_.seconds(); }
  /// Whether the user's budget is spent, in any process of the team.
  [[nodiscard]] bool out_of_time();

 private:
  double run_once(trial& data, const arranged_plan& way, run_observer* watcher);
  double sample(trial& data, const arranged_plan& way);

  engine& machine_;
  const tune_options& options_;
  consensus& team_;
  stopwatch clock_;
};

/// Runs `work`, and returns the message of what it threw, or an empty text. Failures after which
/// no other plan could work pass through.
[[nodiscard]] std::string failure_of(const std::function<void()>& work);

}  // namespace xferkit::detail
