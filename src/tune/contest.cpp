#include "tune/contest.hpp"

#include <algorithm>
#include <utility>

#include "execute/shape.hpp"
#include "job/text.hpp"
#include "job/units.hpp"
#include "report/statistics.hpp"
#include "system/trace_range.hpp"
#include "tune/pace.hpp"

namespace xferkit::detail {
namespace {

// A bound on policies whose neighbours never end.
constexpr std::size_t most_entries = 2000;
// A plan that is this many times slower than the leader, in a run that long, keeps its checking run
// as its only sample: the checking adds little to such a time.
constexpr double far_behind = 2.5;
constexpr double long_run_seconds = 20e-3;

std::vector<proposal> leaders_proposals(const std::vector<proposal>& own, consensus& team) {
  if (team.alone()) return own;
  std::string text;
  for (const proposal& each : own) text += each.plan.text() + '\t' + each.refusal + '\0';
  text = team.leaders(text);
  std::vector<proposal> agreed;
  for (const std::string_view line : split(text, '\0')) {
    if (line.empty()) continue;
    const std::size_t tab = std::min(line.find('\t'), line.size());
    agreed.push_back({plan::parse(line.substr(0, tab)), std::string(trim(line.substr(tab)))});
  }
  return agreed;
}

}  // namespace

contest::contest(trial& data, const proposer& plans, examination& examiner, engine& machine,
                 sampler& timer, consensus& team, contest_rules rules, effort tried)
    : data_(data),
      plans_(plans),
      examiner_(examiner),
      machine_(machine),
      timer_(timer),
      team_(team),
      rules_(std::move(rules)),
      race_(tried),
      self_difference_(team.first_said(examiner.self_difference())) {
  if (!rules_.options->plans.empty()) race_.stop_exploring();
}

std::optional<std::size_t> contest::find(const plan& wanted) const {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].way.plan == wanted) return i;
  }
  return std::nullopt;
}

void contest::enter(const std::vector<proposal>& proposals) {
  for (const proposal& proposed : leaders_proposals(proposals, team_)) {
    if (!find(proposed.plan) && entries_.size() < most_entries) admit(proposed);
  }
}

void contest::trust(const plan& verified, double seconds) {
  const auto index = find(verified);
  if (!index || race_[*index].withdrawn || entries_[*index].chunked) return;
  entries_[*index].verified = true;
  entries_[*index].status = status::ok;
  race_.hint(*index, team_.largest(seconds));
}

std::string contest::objection_to(entry& added, double& need, bool& trial_is_cut) {
  schedule& planned = added.way.schedule;
  std::string objection = failure_of([&] {
    planned = plans_.arrange(added.way.plan);
    const layout& laid = machine_.runner.check(*rules_.whole_job, planned);
    need = need_of(planned,
                   laid.need[memory_kind::pinned] + laid.need[memory_kind::managed] +
                       laid.need[memory_kind::device],
                   laid.chunks());
    added.chunked = laid.chunks() > 1;
    trial_is_cut = machine_.runner.check(data_.job(), planned).chunks() > 1;
  });
  if (objection.empty() && planned.chunk_bytes != 0)
    objection = why_chunks_round(*rules_.whole_job);
  if (objection.empty() && planned.cpu_threads != 0) {
    objection = why_cpu_rounds(*rules_.whole_job);
    if (objection.empty()) objection = rules_.why_not_cpu;
  }
  return objection;
}

void contest::admit(const proposal& proposed) {
  entry added;
  added.way.plan = proposed.plan;
  added.proposed = proposed.refusal.empty();
  double need = 0;
  bool trial_is_cut = false;
  const std::string objection = team_.first_said(
      proposed.refusal.empty() ? objection_to(added, need, trial_is_cut) : proposed.refusal);
  added.chunks_vary = team_.any(trial_is_cut && !rules_.constant_inputs);
  added.chunked = team_.any(added.chunked);
  added.reason = "the time budget ran out";
  entries_.push_back(std::move(added));
  const std::size_t index = race_.enter(proposed.plan.policy(), team_.largest(need));
  if (!objection.empty()) reject(index, status::skipped, objection);
}

void contest::reject(std::size_t index, status why, std::string reason) {
  entries_[index].status = why;
  entries_[index].reason = std::move(reason);
  race_.withdraw(index);
}

void contest::doubt(std::size_t index, const std::string& reason, bool may_win) {
  entries_[index].status = status::unverified;
  entries_[index].reason = reason;
  if (!may_win) race_.bar(index);
}

void contest::verify(std::size_t index) {
  const trace_range traced("verify");
  entry& tested = entries_[index];
  tested.verified = true;
  const std::string refusal = team_.first_said(
      failure_of([&] { machine_.runner.acquire(data_.job(), tested.way.schedule); }));
  if (!refusal.empty()) return reject(index, status::skipped, refusal);

  examination::verdict found;
  const std::string failure =
      team_.first_said(failure_of([&] { found = examiner_.verify(tested.way); }));
  if (!failure.empty()) return reject(index, status::failed, failure);
  const std::string unregistered = team_.first_said(machine_.runner.registration_failure());
  if (!unregistered.empty()) return reject(index, status::skipped, unregistered);

  const std::string difference = team_.first_said(found.difference);
  if (difference.empty()) {
    tested.status = status::ok;
    race_.hint(index, team_.largest(found.seconds));
    return weigh_evidence(index);
  }
  reject(index, status::wrong, difference);
  if (!tested.chunked || tested.way.plan.policy() != "pipelined") return;
  split_disproved_ =
      "another chunk size gave wrong results, so the .split declarations do not hold";
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].status == status::ok) weigh_evidence(i);
  }
}

void contest::weigh_evidence(std::size_t index) {
  const entry& tested = entries_[index];
  const bool divides = team_.any(tested.way.schedule.chunk_bytes != 0);
  if (!self_difference_.empty()) {
    doubt(index, "the function differs from itself",
          !team_.any(!is_whole_and_copied(tested.way.schedule)));
  } else if (tested.chunked && !split_disproved_.empty()) {
    doubt(index, split_disproved_, false);
  } else if (tested.chunked && !tested.chunks_vary) {
    doubt(index,
          rules_.constant_inputs
              ? "the inputs are constant, so a chunk that read the wrong part would pass"
              : "the part of the job that was tried fits in one of its chunks",
          rules_.must_be_cut);
  } else if (divides && !tested.chunked) {
    race_.bar(index);  // A slightly larger job would be cut into chunks, which nothing has checked.
  }
}

void contest::time(std::size_t index) {
  if (entries_[index].is_neighbour && !entries_[index].verified && !race_.is_exploring()) {
    left_neighbours_out_ = true;
    return reject(index, status::skipped, "the search had no time left for it");
  }
  if (const auto& progress = rules_.options->progress) progress(entries_[index].way.plan.text());
  if (!entries_[index].verified) {
    verify(index);
    if (race_[index].withdrawn) return;
    const auto first = race_.leader();
    const double seconds = race_[index].fastest;
    if (first && seconds > std::max(far_behind * race_[*first].typical, long_run_seconds)) {
      return race_.record(index, {seconds});
    }
    if (timer_.out_of_time()) return;
  }
  const std::string failure =
      failure_of([&] { race_.record(index, timer_.visit(data_, entries_[index].way)); });
  if (!failure.empty()) reject(index, status::failed, failure);
}

void contest::explore(std::size_t index) {
  std::vector<proposal> near;
  const auto look = [&] { near = plans_.neighbours(entries_[index].way.plan, rules_.prune); };
  if (team_.alone()) {
    look();
  } else {
    static_cast<void>(failure_of(look));  // This process may lack the leader's policy.
  }
  const std::size_t known = entries_.size();
  enter(near);
  for (std::size_t i = known; i < entries_.size(); ++i) entries_[i].is_neighbour = true;
}

double contest::allowance() const {
  const auto first = race_.leader();
  return pace::allowance(*rules_.options, first ? race_[*first].typical : 0);
}

void contest::keep_pace() {
  const double spent = team_.largest(timer_.elapsed() / allowance());
  if (spent > pace::exploring_ends) race_.stop_exploring();
  if (spent > pace::race_ends) race_.hurry();
}

void contest::enter_if_time_allows(std::vector<proposal> proposals) {
  const auto first = race_.leader();
  double left = pace::race_ends * allowance() - timer_.elapsed();
  for (proposal& proposed : proposals) {
    const double expected = plans_.predict(proposed.plan);
    left -= expected;
    if (left >= 0 || !first || expected < race_[*first].typical) continue;
    proposed.refusal = "it is expected to take " + readable_seconds(expected) +
                       ", and the search had no time left for it";
  }
  enter(proposals);
}

void contest::run() {
  const trace_range traced("race");
  while (!timer_.out_of_time()) {
    keep_pace();
    const auto step = race_.next();
    if (!step) return;
    if (step->what == race::step::action::time) {
      time(step->index);
    } else if (entries_[step->index].proposed) {
      explore(step->index);
    }
  }
}

bool contest::essentials_had_turns() const {
  for (std::size_t i = 0; i < essentials_; ++i) {
    if (race_[i].visits == 0 && !race_[i].withdrawn) return false;
  }
  return true;
}

std::vector<candidate> contest::results(const std::optional<plan>& incumbent) const {
  const auto winner = race_.winner(incumbent ? find(*incumbent) : std::nullopt);
  std::vector<candidate> ranked;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    candidate& added = ranked.emplace_back();
    added.plan = entries_[i].way.plan;
    const bool timed = winner && !race_[i].withdrawn && !race_[i].samples.empty();
    added.status = timed || race_[i].withdrawn ? entries_[i].status : status::skipped;
    if (added.status != status::ok) added.reason = entries_[i].reason;
    if (!timed) continue;
    added.samples_seconds = race_[i].samples;
    added.median_seconds = median(race_[i].samples);
  }
  rank(ranked, winner);
  return ranked;
}

}  // namespace xferkit::detail
