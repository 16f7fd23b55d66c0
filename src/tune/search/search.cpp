#include "tune/search/search.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "job/chunking.hpp"
#include "plan/policies/chunk_size.hpp"
#include "platform/trace_range.hpp"
#include "util/arithmetic.hpp"
#include "util/statistics.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

// A bound on policies whose neighbours never end.
constexpr std::size_t most_entries = 2000;
// A plan that is this many times slower than the leader, in a long run, gets no turns. Its time is
// scaled from a prefix, or is that of its checking run, to which the checking adds little.
constexpr double far_behind = 2.5;

}  // namespace

search::search(working_copy& data, const proposer& plans, plan_judge& judge, sampler& timer,
               job_findings& findings, search_rules rules, effort tried)
    : data_(data),
      plans_(plans),
      judge_(judge),
      timer_(timer),
      findings_(findings),
      rules_(std::move(rules)),
      ranking_(tried) {
  if (!judge.self_difference().empty()) findings_.add({!rules_.must_be_cut, true, {}});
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

void search::enter_essential(const plan& needed) {
  enter({{needed, {}}});
  const auto index = find(needed);
  if (!index) return;
  essentials_.push_back(*index);
  ranking_.favour(*index);
}

void search::trust(const plan& verified, double seconds) {
  const auto index = find(verified);
  if (!index || ranking_[*index].withdrawn || entries_[*index].chunked) return;
  entries_[*index].verified = entry::checked::in_full;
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
    // The CPU's share can take twice as long while its threads and caches are cold.
    if (proposed.plan.policy() == "hybrid") ranking_.favour(index);
    if (!added.objection.empty()) {
      reject(index, status::skipped, added.objection);
    } else if (added.divides && !added.chunked && proposed.plan.setting("chunk") &&
               rules_.options->plans.empty()) {
      admit({{proposed.plan.with("chunk", "0"), {}}});  // Only that one may win.
    } else if (added.outgrows && rules_.options->plans.empty()) {
      // `prefer_tried_sizes` may bar it, and no other plan would stand in for one that maps, or
      // whose function wants the largest chunks.
      const std::size_t bytes =
          floor_power_of_two(weight_of(data_.job(), 0, data_.job().items) / 2 + 1);
      if (timer_.anywhere(!plans_.mapped_buffers(proposed.plan).empty()))
        enter({{proposed.plan.with_bytes("chunk", bytes), {}}});
      else if (proposed.plan.policy() == "pipelined")
        enter({{in_chunks_of(proposed.plan, bytes), {}}});
    }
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
  tested.verified = entry::checked::in_full;
  const plan_judge::outcome found = judge_.check(tested);
  if (found.status == status::ok) {
    tested.status = status::ok;
    ranking_.hint(index, found.seconds);
    if (tested.chunks_vary && !findings_.must_run_whole) trust_the_split();
    return weigh_evidence(index);
  }
  reject(index, found.status, found.reason);
  if (found.status != status::wrong) return;
  findings_.add({found.disproves_split, true, {}});
  // The fault is not that of a plan which shows the function just what the reference did, nor of
  // one that is whole where the reference was cut.
  const bool is_blameless = tested.whole_and_copied || (found.disproves_split && !tested.chunked);
  if (!is_blameless) findings_.add({false, true, {tested.way.plan}});
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].status == status::ok || entries_[i].status == status::unverified)
      weigh_evidence(i);
  }
}

// Two ways of cutting have agreed, which vouches for the reference's pieces too.
void search::trust_the_split() {
  if (rules_.shortcuts != nullptr) rules_.shortcuts->trust_the_split();
  if (!rules_.reference_is_cut || std::exchange(split_holds_, true)) return;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].status != status::unverified || !ranking_[i].may_win) continue;
    entries_[i].status = status::ok;
    weigh_evidence(i);
  }
}

void search::weigh_evidence(std::size_t index) {
  const entry& tested = entries_[index];
  if (!judge_.self_difference().empty()) {
    doubt(index, "the function differs from itself",
          rules_.must_be_cut ? tested.copied : tested.whole_and_copied);
  } else if (tested.chunked && findings_.must_run_whole) {
    doubt(index, "chunks have given wrong results, so the .split declarations do not hold", false);
  } else if (findings_.shows_wrong(tested.way.plan)) {
    doubt(index, "it has given wrong results before", false);
  } else if (tested.chunked && !tested.chunks_vary && !split_holds_) {
    doubt(index,
          judge_.facts().constant_inputs
              ? "the inputs are constant, so a chunk that read the wrong part would pass"
              : "its chunks are the very pieces that the reference was taken in",
          rules_.must_be_cut);
  } else if (tested.divides && !tested.chunked) {
    // A slightly larger job would be cut into chunks, which nothing has checked.
    ranking_.bar(index);
  }
}

double search::leading_seconds() const {
  const auto first = ranking_.leader();
  return first ? ranking_[*first].typical : 0;
}

double search::far_behind_seconds() const {
  if (!ranking_.leader()) return std::numeric_limits<double>::infinity();
  return std::max(far_behind * leading_seconds(), time_limits::long_run_seconds);
}

bool search::is_past(double time_limits::*limit) {
  const time_limits limits(*rules_.options, leading_seconds() + timer_.step_seconds());
  return timer_.anywhere(timer_.elapsed() > limits.*limit);
}

std::string search::why_no_turn(std::size_t index) {
  const plan& tried = entries_[index].way.plan;
  if (rules_.shortcuts != nullptr) {
    if (std::string reason = rules_.shortcuts->why_ruinous(tried); !reason.empty()) return reason;
  }
  if (!rules_.options->budget_seconds || !ranking_.leader()) return {};
  const double expected = timer_.slowest(plans_.predict(tried));
  // As much again is kept for the plans that may win.
  if (expected <= far_behind_seconds() || !timer_.anywhere(!timer_.has_time_for(2 * expected)))
    return {};
  return "it is expected to take " + readable_seconds(expected) + ", too long for the time budget";
}

bool search::introduce(std::size_t index) {
  entry& tested = entries_[index];
  screen* const shortcuts = rules_.shortcuts;
  const double limit = far_behind_seconds();
  const auto scaled = shortcuts ? shortcuts->time_beyond(tested.way, limit) : std::nullopt;
  if (const std::string reason = scaled ? "" : why_no_turn(index); !reason.empty()) {
    reject(index, status::skipped, reason);
    return false;
  }
  if (scaled || (shortcuts != nullptr && shortcuts->passes(tested.way))) {
    tested.verified = entry::checked::on_a_prefix;
    tested.status = status::ok;
    weigh_evidence(index);
    if (!scaled) return true;
    if (!scaled->checked) doubt(index, "its transfers alone take too long for it to win", true);
    tested.scaled_from_items = scaled->items;
    ranking_.record(index, {scaled->seconds});
    return false;
  }
  verify(index);
  if (ranking_[index].withdrawn) return false;
  const double seconds = ranking_[index].fastest;
  if (seconds <= limit) return !timer_.out_of_time();
  ranking_.record(index, {seconds});
  if (shortcuts != nullptr) shortcuts->note_slow(tested.way.plan, seconds);
  return false;
}

void search::announce(std::size_t index) const {
  if (const auto& progress = rules_.options->progress) progress(entries_[index].way.plan.text());
}

void search::time(std::size_t index) {
  entry& tested = entries_[index];
  const bool is_new = tested.verified == entry::checked::no;
  if (is_new && tested.welcome_until != nullptr && is_past(tested.welcome_until)) {
    left_neighbours_out_ = true;
    return reject(index, status::skipped, "the search had no time left for it");
  }
  const trace_range traced(tested.way.plan.text().c_str());
  announce(index);
  if (!is_new || introduce(index)) {
    if (std::exchange(tested.scaled_from_items, 0) != 0) ranking_.forget(index);
    const std::string failure =
        failure_of([&] { ranking_.record(index, timer_.visit(data_, tested.way)); });
    if (!failure.empty()) reject(index, status::failed, failure);
  }
}

void search::explore(std::size_t index, bool coarsely) {
  const plan from = entries_[index].way.plan;
  const std::size_t known = entries_.size();
  const auto may_gain_much = [&](const plan& near) {
    return near.setting("chunk") != from.setting("chunk") ||
           near.setting("cache") != from.setting("cache");
  };
  const auto is_left_out = [&](const proposal& near) {
    return coarsely && plans_.takes_same_routes(from, near.plan) && !may_gain_much(near.plan);
  };
  admit(judge_.agree_on([&] {
    std::vector<proposal> near = plans_.neighbours(from, rules_.prune);
    near.erase(std::remove_if(near.begin(), near.end(), is_left_out), near.end());
    return near;
  }));
  for (std::size_t i = known; i < entries_.size(); ++i) {
    const plan& near = entries_[i].way.plan;
    auto limit = may_gain_much(near) ? &time_limits::climbing_ends : &time_limits::varying_ends;
    if (timer_.anywhere(!plans_.takes_same_routes(from, near)))
      limit = &time_limits::rerouting_ends;
    entries_[i].welcome_until = limit;
  }
}

void search::take_turns() {
  while (!timer_.out_of_time()) {
    if (is_past(&time_limits::varying_ends)) ranking_.explore_only_leaders();
    if (is_past(&time_limits::timing_ends)) ranking_.hurry();
    const auto step = ranking_.next();
    if (!step) return;
    if (step->what == ranking::step::action::time) {
      time(step->index);
    } else if (entries_[step->index].proposed) {
      explore(step->index, step->what == ranking::step::action::explore_coarsely);
    }
  }
}

std::optional<std::size_t> search::winner() const {
  return ranking_.winner(rules_.incumbent ? find(*rules_.incumbent) : std::nullopt);
}

// Only a run shows that the function has the memory for a chunk of some size.
void search::prefer_tried_sizes() {
  const auto is_tried = [&](std::size_t i) {
    return !entries_[i].outgrows && entries_[i].status == status::ok && ranking_[i].may_win &&
           !ranking_[i].samples.empty();
  };
  bool has_choice = false;
  for (std::size_t i = 0; i < entries_.size(); ++i) has_choice = has_choice || is_tried(i);
  for (auto first = winner(); has_choice && entries_[*first].outgrows; first = winner()) {
    doubt(*first, "the whole job would give it a larger chunk than was tried", false);
    take_turns();
    if (!winner()) return;
  }
}

void search::run() {
  const trace_range traced("search");
  take_turns();
  prefer_tried_sizes();
  for (auto first = winner(); first && entries_[*first].verified != entry::checked::in_full;
       first = winner()) {
    announce(*first);
    verify(*first);
    if (ranking_[*first].withdrawn) take_turns();
  }
}

bool search::essentials_had_turns() const {
  return std::all_of(essentials_.begin(), essentials_.end(), [&](std::size_t i) {
    return ranking_[i].visits != 0 || ranking_[i].withdrawn;
  });
}

std::vector<candidate> search::results() const {
  const auto first = winner();
  std::vector<candidate> ranked;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    candidate& added = ranked.emplace_back();
    added.plan = entries_[i].way.plan;
    const bool timed = first && !ranking_[i].withdrawn && !ranking_[i].samples.empty();
    added.status = timed || ranking_[i].withdrawn ? entries_[i].status : status::skipped;
    if (added.status != status::ok) added.reason = entries_[i].reason;
    if (!timed) continue;
    added.samples_seconds = ranking_[i].samples;
    added.median_seconds = median(ranking_[i].samples);
    added.scaled_from_items = entries_[i].scaled_from_items;
  }
  rank(ranked, first);
  return ranked;
}

}  // namespace xferkit::detail
