#include "tune/search/search.hpp"

#include <algorithm>
#include <utility>

#include "job/shape.hpp"
#include "platform/trace_range.hpp"
#include "tune/search/time_limits.hpp"
#include "util/statistics.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

// A bound on policies whose neighbours never end.
constexpr std::size_t most_entries = 2000;
// A plan that is this many times slower than the leader, in a run that long, keeps its checking run
// as its only sample: the checking adds little to such a time.
constexpr double far_behind = 2.5;
constexpr double long_run_seconds = 20e-3;

std::vector<proposal> leaders_proposals(const std::vector<proposal>& own, consensus& peers) {
  if (peers.alone()) return own;
  std::string text;
  for (const proposal& each : own) text += each.plan.text() + '\t' + each.refusal + '\0';
  text = peers.leaders(text);
  std::vector<proposal> agreed;
  for (const std::string_view line : split(text, '\0')) {
    if (line.empty()) continue;
    const std::size_t tab = std::min(line.find('\t'), line.size());
    agreed.push_back({plan::parse(line.substr(0, tab)), std::string(trim(line.substr(tab)))});
  }
  return agreed;
}

}  // namespace

search::search(working_copy& data, const proposer& plans, verifier& checks, engine& machine,
               sampler& timer, consensus& peers, search_rules rules, effort tried)
    : data_(data),
      plans_(plans),
      checks_(checks),
      machine_(machine),
      timer_(timer),
      peers_(peers),
      rules_(std::move(rules)),
      ranking_(tried),
      self_difference_(peers.first_said(checks.self_difference())) {
  if (!rules_.options->plans.empty()) ranking_.stop_exploring();
}

std::optional<std::size_t> search::find(const plan& wanted) const {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].way.plan == wanted) return i;
  }
  return std::nullopt;
}

void search::enter(const std::vector<proposal>& proposals) {
  for (const proposal& proposed : leaders_proposals(proposals, peers_)) {
    if (!find(proposed.plan) && entries_.size() < most_entries) admit(proposed);
  }
}

void search::trust(const plan& verified, double seconds) {
  const auto index = find(verified);
  if (!index || ranking_[*index].withdrawn || entries_[*index].chunked) return;
  entries_[*index].verified = true;
  entries_[*index].status = status::ok;
  ranking_.hint(*index, peers_.largest(seconds));
}

std::string search::objection_to(entry& added, double& need, bool& copy_is_cut) {
  schedule& planned = added.way.schedule;
  std::string objection = failure_of([&] {
    planned = plans_.arrange(added.way.plan);
    const layout& laid = machine_.runner.check(*rules_.whole_job, planned);
    need = need_of(planned,
                   laid.need[memory_kind::pinned] + laid.need[memory_kind::managed] +
                       laid.need[memory_kind::device],
                   laid.chunks());
    added.chunked = laid.chunks() > 1;
    copy_is_cut = machine_.runner.check(data_.job(), planned).chunks() > 1;
  });
  if (objection.empty() && planned.chunk_bytes != 0)
    objection = why_chunks_round(*rules_.whole_job);
  if (objection.empty() && planned.cpu_threads != 0) {
    objection = why_cpu_rounds(*rules_.whole_job);
    if (objection.empty()) objection = rules_.why_not_cpu;
  }
  return objection;
}

void search::admit(const proposal& proposed) {
  entry added;
  added.way.plan = proposed.plan;
  added.proposed = proposed.refusal.empty();
  double need = 0;
  bool copy_is_cut = false;
  const std::string objection = peers_.first_said(
      proposed.refusal.empty() ? objection_to(added, need, copy_is_cut) : proposed.refusal);
  added.chunks_vary = peers_.any(copy_is_cut && !rules_.constant_inputs);
  added.chunked = peers_.any(added.chunked);
  added.reason = "the time budget ran out";
  entries_.push_back(std::move(added));
  const std::size_t index = ranking_.enter(proposed.plan.policy(), peers_.largest(need));
  if (!objection.empty()) reject(index, status::skipped, objection);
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
  const trace_range traced("verify");
  entry& tested = entries_[index];
  tested.verified = true;
  const std::string refusal = peers_.first_said(
      failure_of([&] { machine_.runner.acquire(data_.job(), tested.way.schedule); }));
  if (!refusal.empty()) return reject(index, status::skipped, refusal);

  verifier::verdict found;
  const std::string failure =
      peers_.first_said(failure_of([&] { found = checks_.verify(tested.way); }));
  if (!failure.empty()) return reject(index, status::failed, failure);
  const std::string unregistered = peers_.first_said(machine_.runner.registration_failure());
  if (!unregistered.empty()) return reject(index, status::skipped, unregistered);

  const std::string difference = peers_.first_said(found.difference);
  if (difference.empty()) {
    tested.status = status::ok;
    ranking_.hint(index, peers_.largest(found.seconds));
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

void search::weigh_evidence(std::size_t index) {
  const entry& tested = entries_[index];
  const bool divides = peers_.any(tested.way.schedule.chunk_bytes != 0);
  if (!self_difference_.empty()) {
    doubt(index, "the function differs from itself",
          !peers_.any(!is_whole_and_copied(tested.way.schedule)));
  } else if (tested.chunked && !split_disproved_.empty()) {
    doubt(index, split_disproved_, false);
  } else if (tested.chunked && !tested.chunks_vary) {
    doubt(index,
          rules_.constant_inputs
              ? "the inputs are constant, so a chunk that read the wrong part would pass"
              : "the part of the job that was tried fits in one of its chunks",
          rules_.must_be_cut);
  } else if (divides && !tested.chunked) {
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
  std::vector<proposal> near;
  const auto look = [&] { near = plans_.neighbours(entries_[index].way.plan, rules_.prune); };
  if (peers_.alone()) {
    look();
  } else {
    static_cast<void>(failure_of(look));  // This process may lack the leader's policy.
  }
  const std::size_t known = entries_.size();
  enter(near);
  for (std::size_t i = known; i < entries_.size(); ++i) entries_[i].is_neighbour = true;
}

double search::allowance() const {
  const auto first = ranking_.leader();
  return time_limits::allowance(*rules_.options, first ? ranking_[*first].typical : 0);
}

void search::keep_to_time() {
  const double spent = peers_.largest(timer_.elapsed() / allowance());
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
