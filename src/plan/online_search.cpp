#include "plan/online_search.hpp"

#include <algorithm>
#include <utility>

#include "util/statistics.hpp"

namespace xferkit::detail {
namespace {

// Runs are few, so one turn each is all the screening, and more leeway makes up for it.
constexpr effort online_effort = [] {
  effort tried;
  tried.screening_visits = 1;
  tried.final_visits = 9;
  tried.finalists = 3;
  tried.reach = 1.2;
  tried.patience = 1.5;
  tried.coarse_reach = 0;
  return tried;
}();
constexpr std::size_t exploring_runs = 30;
constexpr const char* run_failed = "a run by it failed";

// A short run still pays for the change of plan: other cores hold its data, or sleep. A first turn
// need only tell the hopeless from the rest, but later ones decide between close rivals.
std::size_t runs_in_turn(double run_seconds, bool is_first) {
  if (run_seconds >= 500e-6) return 1;
  return is_first ? 2 : 4;
}

}  // namespace

online_search::online_search(proposer plans, const plan& first, std::size_t bytes,
                             const online_search* earlier)
    : plans_(std::move(plans)), ranking_(online_effort), bytes_(bytes) {
  enter(first);
  ranking_.favour(0);
  for (std::size_t i = 0; earlier != nullptr && i < earlier->entries_.size(); ++i) {
    const proposal& tried = earlier->entries_[i];
    if (tried.refusal != run_failed || tried.plan == first) continue;
    enter(tried.plan);
    entries_.back().refusal = run_failed;
    ranking_.withdraw(entries_.size() - 1);
  }
  // Real runs pay for every working copy, so the model rules out what it can, and the CPU, whose
  // speed is unknown, is not tried.
  const double limit = 3 * plans_.predict(first);
  for (const proposal& start : plans_.starts(true)) {
    if (start.refusal.empty() && plans_.predict(start.plan) <= limit &&
        plans_.arrange(start.plan).cpu_threads == 0) {
      enter(start.plan);
    }
  }
  move_on();
}

void online_search::enter(const plan& tried) {
  const auto same = [&](const proposal& entry) { return entry.plan == tried; };
  if (std::any_of(entries_.begin(), entries_.end(), same)) return;
  entries_.push_back({tried, {}});
  ranking_.enter(tried.policy(), 0);
}

void online_search::record(double seconds, std::size_t bytes, bool allocated) {
  const double scaled =
      seconds * (static_cast<double>(bytes_) + 1) / (static_cast<double>(bytes) + 1);
  // The very first run may have loaded the kernel.
  const bool telling = runs_++ != 0 && !allocated;
  if (telling) turn_.push_back(scaled);
  const bool goes_on = turn_.size() < runs_in_turn(seconds, ranking_[current_].visits == 0);
  if (goes_on && runs_ < most_runs) return;
  if (turn_.size() > 2) turn_.erase(turn_.begin(), turn_.end() - 2);
  if (!turn_.empty()) ranking_.record(current_, {*std::min_element(turn_.begin(), turn_.end())});
  move_on();
}

void online_search::refuse(const std::string& reason) {
  entries_[current_].refusal = reason;
  ranking_.withdraw(current_);
  move_on();
}

void online_search::record_failure() {
  refuse(run_failed);
}

void online_search::move_on() {
  turn_.clear();
  if (runs_ >= exploring_runs) ranking_.stop_exploring();
  while (const auto step = runs_ < most_runs ? ranking_.next() : std::nullopt) {
    current_ = step->index;
    if (step->what == ranking::step::action::time) return;
    for (const proposal& near : plans_.neighbours(current(), true)) enter(near.plan);
  }
  current_ = ranking_.winner().value_or(0);
  settled_ = true;
}

std::vector<candidate> online_search::candidates() const {
  std::vector<candidate> seen;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    candidate& added = seen.emplace_back();
    added.plan = entries_[i].plan;
    added.reason = ranking_[i].withdrawn ? entries_[i].refusal : "it has not had its turn";
    if (ranking_[i].withdrawn || ranking_[i].samples.empty()) continue;
    added.status = status::unverified;
    added.reason = "timed in the application's own runs";
    added.samples_seconds = ranking_[i].samples;
    added.median_seconds = median(ranking_[i].samples);
  }
  rank(seen, ranking_.winner());
  return seen;
}

}  // namespace xferkit::detail
