#pragma once

#include <xferkit/report.hpp>

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <vector>

namespace xferkit::detail {

/// How hard a search tries. A visit is one turn of one entry, and gives one or more samples.
struct effort {
  std::size_t screening_visits = 2;  ///< For everyone who is not hopeless.
  std::size_t final_visits = 11;
  std::size_t finalists = 4;
  /// A family's best is explored further if it is within this factor of the leader.
  double reach = 1.35;
  bool explore_all = false;
  std::size_t breadth = 1;  ///< How many of a family's best are explored.
  double patience = 1;      ///< Scales how far behind an entry must be to drop out.
  /// Within this factor of the leader, every family's best gets `explore_coarsely` before any entry
  /// is explored in full.
  double coarse_reach = 1.15;
};

/// Decides who is timed next, who drops out and who wins. It sees only numbers, so it runs the same
/// on every process of a group of processes, and is tested without a clock.
class ranking {
 public:
  /// Enough to give a spread.
  static constexpr std::size_t least_visits = 5;

  struct entry {
    std::string family;
    double need = 0;  ///< Among equals, the least need wins.
    bool may_win = true;
    bool withdrawn = false;
    bool explored = false;
    bool explored_coarsely = false;
    bool favoured = false;
    std::size_t visits = 0;
    std::vector<double> samples;
    double typical = 0;  ///< By which entrants are ranked.
    double fastest = 0;  ///< Of the samples and the hint.
  };

  struct step {
    enum class action { time, explore_coarsely, explore };
    action what;
    std::size_t index;
  };

  explicit ranking(effort chosen) : effort_(chosen) {}

  std::size_t enter(std::string family, double need);
  /// A time that is not a sample, but shows that the entry can be this fast.
  void hint(std::size_t index, double seconds);
  void record(std::size_t index, const std::vector<double>& samples);
  /// Drops the entry's times, which were only estimates.
  void forget(std::size_t index);
  void withdraw(std::size_t index) { entries_[index].withdrawn = true; }
  /// The entry is timed for the record: once, unless it is favoured.
  void bar(std::size_t index) { entries_[index].may_win = false; }
  /// For an entry that is often good, or slow to start: one sample must not put it out.
  void favour(std::size_t index) { entries_[index].favoured = true; }
  void explore_only_leaders();
  void stop_exploring() { exploring_ = false; }

  /// Gives further visits only to two finalists, and only a few.
  void hurry();

  /// Entries take turns in rounds. After `explore`, enter that entry's neighbours; after
  /// `explore_coarsely`, those that may gain much.
  [[nodiscard]] std::optional<step> next();

  /// The fastest; but of those within noise of it the incumbent, or else the one that needs least.
  [[nodiscard]] std::optional<std::size_t> winner(std::optional<std::size_t> incumbent = {}) const;
  [[nodiscard]] std::optional<std::size_t> leader() const;
  [[nodiscard]] const entry& operator[](std::size_t index) const { return entries_[index]; }

 private:
  [[nodiscard]] std::vector<std::size_t> standings() const;
  [[nodiscard]] std::vector<std::size_t> front_runners() const;
  [[nodiscard]] bool is_hopeless(const entry& runner, double best) const;
  void plan_screening();
  [[nodiscard]] std::optional<std::size_t> first_within(double reach, bool entry::*done) const;
  [[nodiscard]] std::optional<step> choose_to_explore();
  void plan_final();

  effort effort_;
  std::vector<entry> entries_;
  std::deque<std::size_t> round_;
  bool exploring_ = true;
};

/// Puts the winner first, then the other timed candidates by their medians, then the rest.
void rank(std::vector<candidate>& candidates, std::optional<std::size_t> winner);

}  // namespace xferkit::detail
