#pragma once

#include <xferkit/options.hpp>

#include <exception>
#include <vector>

#include "tune/consensus.hpp"
#include "tune/verify/working_copy.hpp"
#include "util/process.hpp"

namespace xferkit::detail {

/// A plan with its schedule for the job at hand.
struct arranged_plan {
  xferkit::plan plan;
  xferkit::schedule schedule;
};

struct timed_run {
  double seconds = 0;
  std::string registration_failure;
};

/// Runs working copies and times them, and keeps the time that tuning has taken.
class sampler {
 public:
  sampler(engine& machine, const tune_options& options, consensus& peers,
          std::function<bool()> throttled = nullptr)
      : machine_(machine), options_(options), peers_(peers), throttled_(std::move(throttled)) {}

  /// `work` is what a call of `run` does before its plan starts. Samples of the whole job count it.
  void count_in_samples(std::function<void()> work) { call_overhead_ = std::move(work); }
  /// From now on, runs spill scratch memory as a named plan's do. Until then they fail instead.
  void allow_spilling() { may_spill_ = true; }
  [[nodiscard]] bool may_spill() const { return may_spill_; }
  /// Whether the last run did.
  [[nodiscard]] bool has_spilled() const { return has_spilled_; }
  /// Whether the user's step between runs may have changed the inputs.
  [[nodiscard]] bool inputs_may_change() const { return options_.between_runs != nullptr; }
  /// Calls that step, if there is one.
  void take_step();
  /// How long that step last took.
  [[nodiscard]] double step_seconds() const { return step_seconds_; }

  /// One run from a restored start, for its results. Its time is not a sample.
  timed_run run_watched(working_copy& data, const arranged_plan& way,
                        std::optional<std::byte> poison, run_observer& watcher);

  /// One run from a restored start, for the pacer to learn from.
  void run_paced(working_copy& data, pacer& pace);

  /// One timed run from a restored start. In a group of processes every process starts it together
  /// and gets the slowest one's time, and a failure in one is thrown in all.
  double sample(working_copy& data, const arranged_plan& way);
  /// One turn in a search: one sample, or several if they are short. A turn that ends under
  /// throttling is set aside and taken again, unless the throttling goes on and on.
  [[nodiscard]] std::vector<double> visit(working_copy& data, const arranged_plan& way);

  [[nodiscard]] std::size_t samples_set_aside() const { return samples_set_aside_; }
  [[nodiscard]] bool kept_throttled_samples() const { return kept_throttled_; }

  [[nodiscard]] double elapsed() const { return clock_.seconds(); }
  /// The largest of the values that the processes give.
  [[nodiscard]] double slowest(double value) { return peers_.largest(value); }
  /// Whether it is true in any of them.
  [[nodiscard]] bool anywhere(bool value) { return peers_.any(value); }
  /// Whether the user's budget is spent, in any process of the group of processes.
  [[nodiscard]] bool out_of_time();
  /// Whether work of this length would end within this process's budget.
  [[nodiscard]] bool has_time_for(double seconds) const {
    return !options_.budget_seconds || elapsed() + seconds < *options_.budget_seconds;
  }

 private:
  /// Times `execute` on a new run, and then resets the function's own state.
  template <class Execute>
  timed_run time_run(working_copy& data, const Execute& execute);
  timed_run run_once(working_copy& data, const arranged_plan& way, run_observer* watcher);
  [[nodiscard]] std::vector<double> take_samples(working_copy& data, const arranged_plan& way);
  [[nodiscard]] bool is_throttled();

  engine& machine_;
  const tune_options& options_;
  consensus& peers_;
  std::function<bool()> throttled_;
  std::function<void()> call_overhead_;
  stopwatch clock_;
  double step_seconds_ = 0;
  double next_throttle_check_ = 0;
  std::size_t samples_set_aside_ = 0;
  bool kept_throttled_ = false;
  bool may_spill_ = false;
  bool has_spilled_ = false;
};

/// Carries a failure that must end the tuning past all that would take it for a plan's.
struct fatal_failure {
  std::exception_ptr cause;
};

/// Runs `work`, and returns the message of what it threw, or an empty text. Failures after which
/// no other plan could work pass through.
[[nodiscard]] std::string failure_of(const std::function<void()>& work);

}  // namespace xferkit::detail
