#include "plan/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "util/statistics.hpp"

namespace xferkit::detail {
namespace {

double error_of(const ranking::entry& runner) {
  return error_of_median(spread(runner.samples), runner.samples.size());
}

// Steadier than the median of a few samples. Noise mostly adds time, so more slow ones are left
// out.
double middle_mean(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  const auto count = static_cast<std::ptrdiff_t>(samples.size());
  const auto first = samples.begin() + count / 6;
  const auto last = samples.end() - (count + 1) / 3;
  return std::accumulate(first, last, 0.0) / static_cast<double>(last - first);
}

// Bounded both ways: half a percent matters to nobody, and noise must not excuse a real loss.
bool within_noise(const ranking::entry& first, const ranking::entry& runner, double most_loss) {
  const double noise = std::hypot(error_of(first), error_of(runner));
  return runner.typical <=
         first.typical * (1 + std::clamp(noise / first.typical, 0.005, most_loss));
}

}  // namespace

void rank(std::vector<candidate>& candidates, std::optional<std::size_t> winner) {
  auto rest = candidates.begin();
  if (winner) {
    const auto first = rest + static_cast<std::ptrdiff_t>(*winner);
    std::rotate(rest++, first, first + 1);
  }
  std::stable_sort(rest, candidates.end(), [](const candidate& a, const candidate& b) {
    return std::pair(a.samples_seconds.empty(), a.median_seconds) <
           std::pair(b.samples_seconds.empty(), b.median_seconds);
  });
}

std::size_t ranking::enter(std::string family, double need) {
  entry& added = entries_.emplace_back();
  added.family = std::move(family);
  added.need = need;
  return entries_.size() - 1;
}

void ranking::hint(std::size_t index, double seconds) {
  double& fastest = entries_[index].fastest;
  fastest = fastest == 0 ? seconds : std::min(fastest, seconds);
}

void ranking::record(std::size_t index, const std::vector<double>& samples) {
  entry& runner = entries_[index];
  ++runner.visits;
  for (const double seconds : samples) {
    runner.samples.push_back(seconds);
    hint(index, seconds);
  }
  runner.typical = middle_mean(runner.samples);
}

void ranking::forget(std::size_t index) {
  entry& runner = entries_[index];
  runner.samples.clear();
  runner.visits = 0;
  runner.typical = runner.fastest = 0;
}

void ranking::explore_only_leaders() {
  effort_.reach = 1;
  effort_.breadth = 1;
}

void ranking::hurry() {
  effort_.screening_visits = 1;
  effort_.final_visits = std::min(effort_.final_visits, least_visits);
  effort_.finalists = std::min<std::size_t>(effort_.finalists, 2);
}

std::vector<std::size_t> ranking::standings() const {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const entry& runner = entries_[i];
    if (runner.may_win && !runner.withdrawn && !runner.samples.empty()) order.push_back(i);
  }
  std::stable_sort(order.begin(), order.end(), [this](std::size_t a, std::size_t b) {
    return entries_[a].typical < entries_[b].typical;
  });
  return order;
}

std::optional<std::size_t> ranking::leader() const {
  const auto order = standings();
  return order.empty() ? std::nullopt : std::optional(order.front());
}

// Noise only ever adds time, so an entry is judged by its fastest run: the more it has had, the
// closer that must be to the leader's typical one.
bool ranking::is_hopeless(const entry& runner, double best) const {
  const double margin = runner.visits < 2 ? 0.3 : 0.24 / static_cast<double>(runner.visits);
  return runner.fastest > best * (1 + effort_.patience * margin);
}

void ranking::plan_screening() {
  const auto first = leader();
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const entry& runner = entries_[i];
    const std::size_t visits =
        std::max<std::size_t>(effort_.screening_visits, runner.favoured ? 3 : 0);
    if (runner.withdrawn || runner.visits >= visits) continue;
    const double leeway = runner.favoured && runner.visits < 2 ? 2 : 1;
    const bool hopeful = (runner.may_win || runner.favoured) &&
                         !(first && is_hopeless(runner, leeway * entries_[*first].typical));
    if (runner.visits == 0 || hopeful) round_.push_back(i);
  }
}

std::optional<std::size_t> ranking::first_within(double reach, bool entry::*done) const {
  const auto order = standings();
  std::map<std::string, std::size_t> places;
  for (const std::size_t i : order) {
    const entry& runner = entries_[i];
    if (runner.fastest > entries_[order.front()].typical * reach) continue;
    if (places[runner.family]++ < effort_.breadth && !(runner.*done)) return i;
  }
  return std::nullopt;
}

std::optional<ranking::step> ranking::choose_to_explore() {
  const auto in_full = [this](std::size_t i) {
    entries_[i].explored = entries_[i].explored_coarsely = true;
    return step{step::action::explore, i};
  };
  for (std::size_t i = 0; effort_.explore_all && i < entries_.size(); ++i) {
    if (!entries_[i].explored) return in_full(i);
  }
  const double close = std::min(effort_.coarse_reach, effort_.reach);
  if (const auto index = first_within(close, &entry::explored_coarsely)) {
    entries_[*index].explored_coarsely = true;
    return step{step::action::explore_coarsely, *index};
  }
  if (const auto index = first_within(effort_.reach, &entry::explored)) return in_full(*index);
  return std::nullopt;
}

void ranking::plan_final() {
  const auto order = standings();
  std::vector<std::size_t> finalists;
  for (const std::size_t i : order) {
    if (finalists.size() == effort_.finalists) break;
    if (!is_hopeless(entries_[i], entries_[order.front()].typical)) finalists.push_back(i);
  }

  const std::size_t visits =
      finalists.size() > 1 ? effort_.final_visits : std::min(effort_.final_visits, least_visits);
  // All of them go on until the last is done, so that a machine's drift affects them alike.
  const auto lacks_visits = [&](std::size_t i) { return entries_[i].visits < visits; };
  if (std::any_of(finalists.begin(), finalists.end(), lacks_visits))
    round_.assign(finalists.begin(), finalists.end());
}

std::optional<ranking::step> ranking::next() {
  while (!round_.empty() && entries_[round_.front()].withdrawn) round_.pop_front();
  if (round_.empty()) plan_screening();
  if (round_.empty() && exploring_) {
    if (const auto chosen = choose_to_explore()) return chosen;
  }
  if (round_.empty()) plan_final();
  if (round_.empty()) return std::nullopt;
  const std::size_t index = round_.front();
  round_.pop_front();
  return step{step::action::time, index};
}

// Reports show medians, so nobody wins whose median is clearly behind that of a rival.
std::vector<std::size_t> ranking::front_runners() const {
  std::vector<std::size_t> order = standings();
  if (order.empty()) return order;
  const auto drop = [&](const auto& is_out) {
    order.erase(std::remove_if(order.begin(), order.end(), is_out), order.end());
  };
  const std::size_t visits = entries_[order.front()].visits;
  // A few lucky turns must not count against those who went through the final.
  drop([&](std::size_t i) { return 2 * entries_[i].visits < visits; });
  double least = median(entries_[order.front()].samples);
  for (const std::size_t i : order) least = std::min(least, median(entries_[i].samples));
  drop([&](std::size_t i) { return median(entries_[i].samples) > 1.02 * least; });
  return order;
}

std::optional<std::size_t> ranking::winner(std::optional<std::size_t> incumbent) const {
  const auto order = front_runners();
  if (order.empty()) return std::nullopt;
  const entry& first = entries_[order.front()];
  std::size_t chosen = order.front();
  for (const std::size_t i : order) {
    const entry& runner = entries_[i];
    if (!within_noise(first, runner, i == incumbent ? 0.02 : 0.01)) continue;
    if (i == incumbent) return i;
    if (std::pair(runner.need, i) < std::pair(entries_[chosen].need, chosen)) chosen = i;
  }
  return chosen;
}

}  // namespace xferkit::detail
