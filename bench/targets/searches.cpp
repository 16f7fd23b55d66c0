// How good a plan the quick search and online tuning find, and how soon.

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "experiment.hpp"
#include "tune/explain/format.hpp"
#include "workloads/catalogue.hpp"

namespace xferkit::targets {
namespace {

constexpr std::size_t finalists = 4;
constexpr std::size_t most_online_calls = 200;

/// Times plans again, since the times by which a search chose them are partly luck.
class rematch {
 public:
  rematch(context& owner, workloads::workload& data) : owner_(owner), data_(data) {}

  [[nodiscard]] plan fastest(const std::vector<plan>& plans) const {
    const std::vector<double> seconds = time(plans);
    return plans[std::min_element(seconds.begin(), seconds.end()) - seconds.begin()];
  }

  /// The counter `gap_percent` is never below 0, so that a lucky pick cannot hide a bad one.
  [[nodiscard]] figures compare(const plan& pick, const plan& best) const {
    const auto seconds = pick == best ? time({pick}) : time({pick, best});
    return {seconds.front(),
            {{"best_us", seconds.back() * 1e6},
             {"gap_percent", std::max(0.0, 100 * (seconds.front() / seconds.back() - 1))}},
            pick == best ? pick.text() : pick.text() + " against " + best.text()};
  }

 private:
  [[nodiscard]] std::vector<double> time(const std::vector<plan>& plans) const {
    std::vector<turn> contestants;
    for (const plan& each : plans) {
      const action run = [this, &each, work = data_.job()] { owner_.run(work, each); };
      verify(data_, run);
      contestants.push_back(warm(run));
    }
    return plans.size() == 1 ? interleave(contestants, 3, 0) : interleave(contestants, 15, 0.2);
  }

  context& owner_;
  workloads::workload& data_;
};

std::vector<plan> leaders_of(const report& found) {
  std::vector<plan> plans{found.best().plan};
  for (std::size_t i = 1; i < std::min(finalists, found.candidates.size()); ++i) {
    if (detail::is_ranked(found.candidates[i])) plans.push_back(found.candidates[i].plan);
  }
  return plans;
}

std::size_t policies_timed(const report& found) {
  std::set<std::string> policies;
  for (const candidate& each : found.candidates) {
    if (!each.samples_seconds.empty()) policies.insert(each.plan.policy());
  }
  return policies.size();
}

struct search_case {
  workloads::recipe recipe;
  std::size_t bytes;

  [[nodiscard]] std::string name() const {
    return std::string(recipe.name) + "/" + detail::exact_size(bytes);
  }
};

/// A new context has no incumbent to favour. Its time includes calibrating the cost model.
report tune_afresh(const setup& chosen, workloads::workload& data, bool exhaustive) {
  context fresh = chosen.open();
  tune_options options;
  options.exhaustive = exhaustive;
  report found;
  const double seconds = seconds_of([&] { found = fresh.tune(data.job(), options); });
  found.tuning_seconds = seconds;
  return found;
}

figures measure_quick_search(const search_case& wanted, const setup& chosen, scoreboard& board) {
  context owner = chosen.open();
  const auto data = wanted.recipe.make({owner, wanted.bytes, memory_kind::pageable});
  const report quick = tune_afresh(chosen, *data, false);
  const report exhaustive = tune_afresh(chosen, *data, true);

  const rematch judge(owner, *data);
  figures found = judge.compare(quick.best().plan, judge.fastest(leaders_of(exhaustive)));
  found.counters["quick_s"] = quick.tuning_seconds;
  found.counters["exhaustive_s"] = exhaustive.tuning_seconds;
  found.counters["policies"] = static_cast<double>(policies_timed(quick));
  found.counters["baseline_ratio"] = quick.baseline_seconds / exhaustive.baseline_seconds;

  const double gap = found.counters["gap_percent"];
  const auto at_most = claim::bound::at_most;
  board.add({"quick search: tuning time", at_most, 0.6, " s"}, quick.tuning_seconds, wanted.name());
  board.add({"quick search: policies left untimed", at_most, 0, ""},
            static_cast<double>(policies_timed(exhaustive)) - found.counters["policies"],
            wanted.name());
  board.add({"quick search: mean gap to the best", at_most, 2, "%", claim::judged::by_mean}, gap);
  board.add({"quick search: gap to the best", at_most, 8, "%"}, gap, wanted.name());
  return found;
}

bool has_settled(const std::optional<report>& seen) {
  return seen && std::none_of(seen->notes.begin(), seen->notes.end(), [](const std::string& note) {
           return note.find("not settled") != std::string::npos;
         });
}

/// The plan on which an online search settles, and after how many calls.
std::pair<plan, std::size_t> search_online(const setup& chosen, const any_job& work) {
  context_options options;
  options.online_tuning = true;
  context owner = chosen.open(options);
  std::size_t calls = 0;
  for (; calls < most_online_calls && !has_settled(owner.online_report(work)); ++calls) {
    owner.run(work);
  }
  return {owner.plan_for(work), calls};
}

/// Gives the figures of the worst search.
figures measure_online_searches(const search_case& wanted, const setup& chosen, scoreboard& board) {
  context owner = chosen.open();
  const auto data = wanted.recipe.make({owner, wanted.bytes, memory_kind::pageable});
  const rematch judge(owner, *data);
  const plan best = judge.fastest(leaders_of(tune_afresh(chosen, *data, true)));

  std::map<std::string, figures> judged;
  figures worst;
  double within = 0;
  for (std::size_t i = 0; i < chosen.online_searches; ++i) {
    const auto [settled, calls] = search_online(chosen, data->job());
    if (judged.count(settled.text()) == 0) judged[settled.text()] = judge.compare(settled, best);
    const figures& found = judged[settled.text()];
    const double gap = found.counters.at("gap_percent");
    if (gap >= worst.counters["gap_percent"]) worst = found;
    within += gap <= 5 ? 1 : 0;
    board.add({"online tuning: calls to settle", claim::bound::at_most, 50, ""},
              static_cast<double>(calls), wanted.name());
    board.add({"online tuning: searches within 5%", claim::bound::at_least, 95, "%",
               claim::judged::by_mean},
              gap <= 5 ? 100 : 0);
  }
  worst.counters["within_5_percent"] = within;
  return worst;
}

}  // namespace

std::vector<experiment> search_experiments(const setup& chosen) {
  std::vector<experiment> all;
  const auto enter = [&](const std::string& family, const search_case& wanted, auto measure) {
    all.push_back({family + wanted.name(), [=](const setup& given, scoreboard& board) {
                     return measure(wanted, given, board);
                   }});
  };
  // Three workloads whose best policies differ.
  for (const char* name : {"map", "gather", "reread"}) {
    for (const std::size_t bytes : chosen.online_sizes) {
      enter("online/", {workloads::find_recipe(name), bytes}, measure_online_searches);
    }
  }
  for (const std::size_t bytes : chosen.search_sizes) {
    for (const workloads::recipe& recipe : workloads::catalogue()) {
      enter("search/", {recipe, bytes}, measure_quick_search);
    }
  }
  return all;
}

}  // namespace xferkit::targets
