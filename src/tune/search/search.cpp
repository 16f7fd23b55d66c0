#include "tune/search/search.hpp"

#include <algorithm>
#include <utility>

#include "platform/trace_range.hpp"
#include "tune/search/time_limits.hpp"
#include "util/statistics.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

// A bound on policies whose neighbours never end.
constexpr std::size_t most_entries = 2000;
// A plan that is this many times slower than the leader, in a run that long, keeps its checking run
// as its only sample: the checking adds little to such a time.
constexpr double far_behind = 2.5;
constexpr double long_run_seconds = 20e-3;

}  // namespace

search::search(working_copy& data, const proposer& plans, plan_judge& judge, sampler& timer,
               job_findings& findings, search_rules rules, effort tried)
    : data_(data),
      plans_(plans),
      judge_(judge),
      timer_(timer),
      findings_(findings),
      rules_(rules),
      ranking_(tried) {
  if (!judge.self_difference().empty()) findings_.add({true, true, {}});
  if (!rules_.options->plans.empty()) ranking_.stop_exploring();
}

std::optional<std::size_t> search::find(const plan& wanted) const {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].way.plan == wanted) return i;
  }
  return std::nullopt;
}

void search::enter(const std::vector<proposal>& proposals) {
  admit(judge_.agree_on([&] { return proposals; }));
}

void search::trust(const plan& verified, double seconds) {
  const auto index = find(verified);
  if (!index || ranking_[*index].withdrawn || entries_[*index].chunked) return;
  entries_[*index].verified = true;
  entries_[*index].status = status::ok;
  ranking_.hint(*index, timer_.slowest(seconds));
}

void search::admit(const std::vector<proposal>& agreed) {
  for (const proposal& proposed : agreed) {
    if (find(proposed.plan) || entries_.size() >= most_entries) continue;
    auto admitted = judge_.admit(proposed);  // GCC 8 crashes if this is a temporary.
    entry& added = entries_.emplace_back(entry{std::move(admitted)});
    added.proposed = proposed.refusal.empty();
    added.reason = "the time budget ran out";
    const std::size_t index = ranking_.enter(proposed.plan.policy(), added.need);
    if (!added.objection.empty()) reject(index, status::skipped, added.objection);
  }
}

void search::reject(std::size_t index, status why, std::string reason) {
  entries_[index].status = why;
  entries_[index].reason = std::move(reason);
  ranking_.withdraw(index);
}

void search::doubt(std::size_t index, const std::string& reason, bool may_win) {
  entries_[index].status = status::unverified;
  entries_[index].reason = reason;
  if (!may_win) ranking_.bar(index);
}

void search::verify(std::size_t index) {
  entry& tested = entries_[index];
  tested.verified = true;
  const plan_judge::outcome found = judge_.check(tested);
  if (found.status == status::ok) {
    tested.status = status::ok;
    ranking_.hint(index, found.seconds);
    return weigh_evidence(index);
  }
  reject(index, found.status, found.reason);
  if (found.status != status::wrong) return;
  findings_.add({found.disproves_split, true, {}});
  // Such a plan shows the function just what the reference did, so the fault is not the plan's.
  if (!tested.whole_and_copied) findings_.add({false, true, {tested.way.plan}});
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].status == status::ok || entries_[i].status == status::unverified)
      weigh_evidence(i);
  }
}

void search::weigh_evidence(std::size_t index) {
  const entry& tested = entries_[index];
  if (!judge_.self_difference().empty()) {
    doubt(index, "the function differs from itself", tested.whole_and_copied);
  } else if (tested.chunked && findings_.must_run_whole) {
    doubt(index, "chunks have given wrong results, so the .split declarations do not hold", false);
  } else if (findings_.shows_wrong(tested.way.plan)) {
    doubt(index, "it has given wrong results before", false);
  } else if (tested.chunked && !tested.chunks_vary) {
    doubt(index,
          judge_.facts().constant_inputs
              ? "the inputs are constant, so a chunk that read the wrong part would pass"
              : "the part of the job that was tried fits in one of its chunks",
          rules_.must_be_cut);
  } else if (tested.divides && !tested.chunked) {
    ranking_.bar(
        index);  // A slightly larger job would be cut into chunks, which nothing has checked.
  }
}

void search::time(std::size_t index) {
  if (entries_[index].is_neighbour && !entries_[index].verified && !ranking_.is_exploring()) {
    left_neighbours_out_ = true;
    return reject(index, status::skipped, "the search had no time left for it");
  }
  if (const auto& progress = rules_.options->progress) progress(entries_[index].way.plan.text());
  if (!entries_[index].verified) {
    verify(index);
    if (ranking_[index].withdrawn) return;
    const auto first = ranking_.leader();
    const double seconds = ranking_[index].fastest;
    if (first && seconds > std::max(far_behind * ranking_[*first].typical, long_run_seconds)) {
      return ranking_.record(index, {seconds});
    }
    if (timer_.out_of_time()) return;
  }
  const std::string failure =
      failure_of([&] { ranking_.record(index, timer_.visit(data_, entries_[index].way)); });
  if (!failure.empty()) reject(index, status::failed, failure);
}

void search::explore(std::size_t index) {
  const std::size_t known = entries_.size();
  admit(judge_.agree_on([&] { return plans_.neighbours(entries_[index].way.plan, rules_.prune); }));
  for (std::size_t i = known; i < entries_.size(); ++i) entries_[i].is_neighbour = true;
}

double search::allowance() const {
  const auto first = ranking_.leader();
  return time_limits::allowance(*rules_.options, first ? ranking_[*first].typical : 0);
}

void search::keep_to_time() {
  const double spent = timer_.slowest(timer_.elapsed() / allowance());
  if (spent > time_limits::exploring_ends) ranking_.stop_exploring();
  if (spent > time_limits::timing_ends) ranking_.hurry();
}

void search::enter_if_time_allows(std::vector<proposal> proposals) {
  const auto first = ranking_.leader();
  double left = time_limits::timing_ends * allowance() - timer_.elapsed();
  for (proposal& proposed : proposals) {
    const double expected = plans_.predict(proposed.plan);
    left -= expected;
    if (left >= 0 || !first || expected < ranking_[*first].typical) continue;
    proposed.refusal = "it is expected to take " + readable_seconds(expected) +
                       ", and the search had no time left for it";
  }
  enter(proposals);
}

void search::run() {
  const trace_range traced("race");
  while (!timer_.out_of_time()) {
    keep_to_time();
    const auto step = ranking_.next();
    if (!step) return;
    if (step->what == ranking::step::action::time) {
      time(step->index);
    } else if (entries_[step->index].proposed) {
      explore(step->index);
    }
  }
}

bool search::essentials_had_turns() const {
  for (std::size_t i = 0; i < essentials_; ++i) {
    if (ranking_[i].visits == 0 && !ranking_[i].withdrawn) return false;
  }
  return true;
}

std::vector<candidate> search::results(const std::optional<plan>& incumbent) const {
  const auto winner = ranking_.winner(incumbent ? find(*incumbent) : std::nullopt);
  std::vector<candidate> ranked;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    candidate& added = ranked.emplace_back();
    added.plan = entries_[i].way.plan;
    const bool timed = winner && !ranking_[i].withdrawn && !ranking_[i].samples.empty();
    added.status = timed || ranking_[i].withdrawn ? entries_[i].status : status::skipped;
    if (added.status != status::ok) added.reason = entries_[i].reason;
    if (!timed) continue;
    added.samples_seconds = ranking_[i].samples;
    added.median_seconds = median(ranking_[i].samples);
  }
  rank(ranked, winner);
  return ranked;
}

}  // namespace xferkit::detail
