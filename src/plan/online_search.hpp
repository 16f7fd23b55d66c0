#pragma once

#include <xferkit/report.hpp>

#include <string>
#include <vector>

#include "plan/proposals.hpp"
#include "plan/ranking.hpp"
#include "util/statistics.hpp"

namespace xferkit::detail {

/// A search whose samples are an application's own runs, one at a time.
class online_search {
 public:
  static constexpr std::size_t most_runs = 49;

  /// Starts with `first`. Times are scaled to a job of `bytes`. Plans that failed in an `earlier`
  /// search are not tried again.
  online_search(proposer plans, const plan& first, std::size_t bytes,
                const online_search* earlier = nullptr);

  /// The plan for the next run; the winner, once the search has settled.
  [[nodiscard]] const plan& current() const { return entries_[current_].plan; }
  /// Whether the current plan is the one that the job followed before the search.
  [[nodiscard]] bool is_on_first_plan() const { return current_ == 0; }
  [[nodiscard]] bool settled() const { return settled_; }

  /// Each of these is about the current plan, and may move on to the next. A run that had to
  /// allocate memory counts as a run, but its time says nothing.
  void record(double seconds, std::size_t bytes, bool allocated);
  void refuse(const std::string& reason);
  void record_failure();

  [[nodiscard]] double best_seconds() const { return median(ranking_[current_].samples); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// The leader first.
  [[nodiscard]] std::vector<candidate> candidates() const;

 private:
  void enter(const plan& tried);
  void move_on();

  proposer plans_;
  ranking ranking_;
  std::vector<proposal> entries_;
  std::vector<double> turn_;  ///< The current plan's times since it took over.
  std::size_t bytes_;
  std::size_t current_ = 0;
  std::size_t runs_ = 0;
  bool settled_ = false;
};

}  // namespace xferkit::detail
