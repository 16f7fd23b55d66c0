#pragma once

#include <xferkit/report.hpp>

#include <optional>
#include <string>
#include <vector>

#include "plan/decisions/findings.hpp"
#include "tune/search/ranking.hpp"
#include "tune/verify/plan_judge.hpp"

namespace xferkit::detail {

struct search_rules {
  const tune_options* options = nullptr;
  /// The job is too large for one chunk, so doubt about chunks cannot bar.
  bool must_be_cut = false;
  bool prune = true;  ///< Leave out neighbours that the cost model expects to be much slower.
};

/// Admits plans, has each checked before its first sample, and times them in turn.
class search {
 public:
  /// What is disproved goes into `findings` at once, and what is there already stays disproved.
  search(working_copy& data, const proposer& plans, plan_judge& judge, sampler& timer,
         job_findings& findings, search_rules rules, effort tried);

  /// Plans that have entered already are passed over.
  void enter(const std::vector<proposal>& proposals);
  /// Marks all who have entered so far, for `essentials_had_turns`.
  void hold_essential() { essentials_ = entries_.size(); }
  /// Takes a plan as verified; it needs no run before it is timed.
  void trust(const plan& verified, double seconds);
  /// Times those who have entered. It may be called again after more have.
  void run();
  /// Enters the plans that are expected to end within the time left, and lists the others.
  void enter_if_time_allows(std::vector<proposal> proposals);

  [[nodiscard]] bool essentials_had_turns() const;

  /// Whether a neighbour had entered, and got no turn for lack of time.
  [[nodiscard]] bool left_neighbours_out() const { return left_neighbours_out_; }

  /// Ranked.
  [[nodiscard]] std::vector<candidate> results(const std::optional<plan>& incumbent) const;

 private:
  struct entry : plan_judge::admission {
    xferkit::status status = status::skipped;
    std::string reason;
    bool proposed = false;  ///< False for a policy that had no plan to offer.
    bool verified = false;
    bool is_neighbour = false;  ///< It gets its first turn only while the search is exploring.
  };

  [[nodiscard]] std::optional<std::size_t> find(const plan& wanted) const;
  void admit(const std::vector<proposal>& agreed);
  void reject(std::size_t index, status why, std::string reason);
  void doubt(std::size_t index, const std::string& reason, bool may_win);
  void verify(std::size_t index);
  void weigh_evidence(std::size_t index);
  void time(std::size_t index);
  void explore(std::size_t index);
  void keep_to_time();
  [[nodiscard]] double allowance() const;

  working_copy& data_;
  const proposer& plans_;
  plan_judge& judge_;
  sampler& timer_;
  job_findings& findings_;
  search_rules rules_;
  ranking ranking_;
  std::vector<entry> entries_;
  std::size_t essentials_ = 0;
  bool left_neighbours_out_ = false;
};

}  // namespace xferkit::detail
