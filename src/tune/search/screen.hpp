#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "job/chunking.hpp"
#include "plan/proposals.hpp"
#include "tune/verify/verifier.hpp"

namespace xferkit::detail {

/// Spares a search runs of the whole job: it tries plans on parts of it, and remembers which
/// mappings were ruinous. It only ever rules plans out. Whatever goes wrong here is left for a run
/// of the whole job to find and name. For a process that tunes alone.
class screen {
 public:
  screen(working_copy& data, const proposer& plans, const verifier& checks, engine& machine,
         sampler& timer, event_stock& events);

  /// Call once chunks have given right results: until then, no part is run.
  void trust_the_split();

  struct scaled_time {
    double seconds = 0;
    std::size_t items = 0;  ///< How many were run.
    bool checked = true;    ///< False if the function was left out.
  };
  /// Times a plan that may be slow on parts of the job, until it is clear that the whole job would
  /// take longer than `limit`. Nothing if that never is.
  [[nodiscard]] std::optional<scaled_time> time_beyond(const arranged_plan& way, double limit);
  /// Whether the job is so large that a prefix was tried instead, and gave right results.
  [[nodiscard]] bool passes(const arranged_plan& way);

  /// How many items are enough to time the job with its buffers elsewhere.
  [[nodiscard]] std::size_t telling_items(double winner_seconds) const;

  /// Takes note of a plan whose run of the whole job was far behind the leader's.
  void note_slow(const plan& tried, double seconds);
  /// Why the plan should not run, if it maps all that a ruinous one did.
  [[nodiscard]] std::string why_ruinous(const plan& proposed) const;

 private:
  struct part {
    part(const working_copy& whole, std::size_t items, std::size_t first)
        : data(whole, items, first), bytes(weight_of(data.job(), 0, items)) {}

    working_copy data;
    std::size_t bytes;
    std::optional<double> kernel_seconds;  ///< By the reference's plan.
    std::optional<reference> outputs;
  };
  /// Parts of one size: the job's start, and its middle and end.
  using parts = std::deque<part>;
  struct ruin {
    xferkit::plan plan;
    double seconds;
  };

  [[nodiscard]] std::optional<scaled_time> time_parts(const arranged_plan& way, double limit);
  [[nodiscard]] std::optional<double> time_across(parts& larger, parts& smaller,
                                                  const arranged_plan& way);
  /// For each part, how much longer than the kernel alone the plan takes.
  [[nodiscard]] std::vector<double> added_seconds(parts& spread, const arranged_plan& way);
  void run_reference(part& tried);
  [[nodiscard]] std::optional<scaled_time> time_migration(const arranged_plan& way, double limit);
  [[nodiscard]] bool can_try(const arranged_plan& way) const;
  [[nodiscard]] bool moves_far_less() const;
  [[nodiscard]] bool saves_much() const;
  /// The run's time, if its results matched.
  [[nodiscard]] std::optional<double> check(part& tried, const arranged_plan& way);

  working_copy& data_;
  const proposer& plans_;
  const verifier& checks_;
  engine& machine_;
  sampler& timer_;
  event_stock& events_;
  std::deque<parts> sizes_;  ///< The smallest first.
  std::vector<ruin> ruins_;
};

}  // namespace xferkit::detail
