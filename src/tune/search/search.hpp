#pragma once

#include <xferkit/report.hpp>

#include <optional>
#include <string>
#include <vector>

#include "plan/decisions/findings.hpp"
#include "plan/ranking.hpp"
#include "tune/search/screen.hpp"
#include "tune/search/time_limits.hpp"
#include "tune/verify/plan_judge.hpp"

namespace xferkit::detail {

struct search_rules {
  const tune_options* options = nullptr;
  /// The job is too large for one chunk, so doubt about chunks cannot bar.
  bool must_be_cut = false;
  bool reference_is_cut = false;
  bool prune = true;  ///< Leave out neighbours that the cost model expects to be much slower.
  screen* shortcuts = nullptr;  ///< Without it, every plan runs the whole job.
  std::optional<plan> incumbent = {};
};

/// Admits plans, has each checked before its first sample, and times them in turn.
class search {
 public:
  /// What is disproved goes into `findings` at once, and what is there already stays disproved.
  search(working_copy& data, const proposer& plans, plan_judge& judge, sampler& timer,
         job_findings& findings, search_rules rules, effort tried);

  /// Plans that have entered already are passed over.
  void enter(const std::vector<proposal>& proposals);
  /// Enters a plan without which the search says too little to be remembered.
  void enter_essential(const plan& needed);
  /// Takes a plan as verified; it needs no run before it is timed.
  void trust(const plan& verified, double seconds);
  /// Times those who have entered, until the winner is one that was checked on the whole job.
  void run();

  [[nodiscard]] bool essentials_had_turns() const;

  /// Whether a neighbour had entered, and got no turn for lack of time.
  [[nodiscard]] bool left_neighbours_out() const { return left_neighbours_out_; }

  /// Ranked.
  [[nodiscard]] std::vector<candidate> results() const;

 private:
  struct entry : plan_judge::admission {
    xferkit::status status = status::skipped;
    std::string reason;
    bool proposed = false;  ///< False for a policy that had no plan to offer.
    enum class checked { no, on_a_prefix, in_full } verified = checked::no;
    /// For a neighbour: the limit after which it gets no first turn.
    double time_limits::*welcome_until = nullptr;
    std::size_t scaled_from_items = 0;
  };

  [[nodiscard]] std::optional<std::size_t> find(const plan& wanted) const;
  void admit(const std::vector<proposal>& agreed);
  void reject(std::size_t index, status why, std::string reason);
  void doubt(std::size_t index, const std::string& reason, bool may_win);
  void verify(std::size_t index);
  void trust_the_split();
  void weigh_evidence(std::size_t index);
  [[nodiscard]] std::string why_no_turn(std::size_t index);
  /// Checks an entry that has not run. Returns whether it needs a sample as well.
  [[nodiscard]] bool introduce(std::size_t index);
  void announce(std::size_t index) const;
  void time(std::size_t index);
  void explore(std::size_t index, bool coarsely);
  void prefer_tried_sizes();
  void take_turns();
  [[nodiscard]] bool is_past(double time_limits::*limit);
  [[nodiscard]] double leading_seconds() const;
  [[nodiscard]] double far_behind_seconds() const;
  [[nodiscard]] std::optional<std::size_t> winner() const;

  working_copy& data_;
  const proposer& plans_;
  plan_judge& judge_;
  sampler& timer_;
  job_findings& findings_;
  search_rules rules_;
  ranking ranking_;
  std::vector<entry> entries_;
  std::vector<std::size_t> essentials_;
  bool split_holds_ = false;
  bool left_neighbours_out_ = false;
};

}  // namespace xferkit::detail
