#include "contest.hpp"

#include <xferkit/error.hpp>

#include <algorithm>
#include <future>
#include <limits>
#include <stdexcept>

#include "platform/host_copy.hpp"
#include "util/statistics.hpp"

namespace xferkit::bench {
namespace {

using harness::entrant;
using harness::sample;
using harness::warm_up;

constexpr std::size_t most_samples_a_turn = 30;

context_options without_stored_decisions() {
  context_options options;
  options.cache_dir = "";
  return options;
}

}  // namespace

std::vector<variant> variants_with(const std::vector<plan>& plans) {
  using kind = variant::kind;
  std::vector<variant> variants{
      {"floor", kind::floor, link_floor},
      {"naive", kind::naive, naive},
      {"pinned_copies", kind::hand_written, pinned_copies},
      {"zero_copy", kind::hand_written, zero_copy},
      {"mapped_outputs", kind::hand_written, mapped_outputs},
      {"pipeline", kind::hand_written, pipeline},
      {"xferkit_untuned", kind::untuned},
      {"xferkit_tuned", kind::tuned},
  };
  for (const plan& each : plans) {
    variants.push_back({"xferkit_plan=" + each.text(), kind::named_plan, nullptr, each});
  }
  return variants;
}

contest::contest(sampling_rules rules)
    : rules_(rules), untuned_(without_stored_decisions()), tuned_(without_stored_decisions()) {}

std::vector<measurement> contest::measure(const scenario& wanted,
                                          const std::vector<const variant*>& ways) {
  std::vector<measurement> results(ways.size());
  std::vector<setting> chosen(ways.size());
  std::vector<entrant> entrants(ways.size());
  try {
    load(wanted);
  } catch (const std::exception& failure) {
    for (measurement& each : results) each.failure = failure.what();
    return results;
  }

  for (std::size_t i = 0; i < ways.size(); ++i) {
    try {
      chosen[i] = choose_setting(*ways[i]);
      entrants[i] = enter(*ways[i], chosen[i]);
    } catch (const error& failure) {
      entrants[i].failure = failure.what();
      results[i].ruled_out =
          ways[i]->is == variant::kind::named_plan && failure.code() == errc::unsupported;
    } catch (const std::exception& failure) {
      entrants[i].failure = failure.what();
    }
    harness::let_workers_sleep();
  }

  take_turns(entrants, rules_.rounds);

  for (std::size_t i = 0; i < ways.size(); ++i) {
    results[i].failure = entrants[i].failure;
    if (!results[i].failure.empty()) continue;
    try {
      if (ways[i]->is != variant::kind::floor) verify(chosen[i]);
      const std::vector<double>& samples = entrants[i].samples;
      results[i] = {chosen[i].label, detail::median(samples),
                    *std::min_element(samples.begin(), samples.end()), samples.size()};
    } catch (const std::exception& failure) {
      results[i].failure = failure.what();
    }
  }
  return results;
}

void contest::load(const scenario& wanted) {
  if (loaded_ == &wanted) return;
  loaded_ = nullptr;
  problem_ = {};
  data_.reset();
  data_ = wanted.recipe.make({tuned_, wanted.bytes, wanted.memory});
  job_ = data_->job();
  job_tuned_ = false;
  if (coverage_of(wanted.recipe.name) != coverage::none) {
    std::vector<host_array> arrays;
    for (const auto& array : data_->arrays()) arrays.push_back({array.data(), array.size()});
    problem_ = describe(wanted.recipe.name, arrays, wanted.memory == memory_kind::pinned);
  }
  loaded_ = &wanted;
}

setting contest::choose_setting(const variant& way) {
  if (way.settings != nullptr) {
    return fastest_of(way.settings({problem_, space_, device().threads}));
  }
  if (way.is == variant::kind::named_plan) {
    const runner run = [this, &way] { untuned_.run(job_, way.named); };
    run();  // Throws if the plan is ruled out.
    return {way.named.text(), [run] { return runner(run); }};
  }

  context& owner = way.is == variant::kind::tuned ? tuned_ : untuned_;
  if (way.is == variant::kind::tuned && !job_tuned_) {
    tuned_.run(job_);  // Or loading kernels and libraries would use up the budget.
    tune_options options;
    options.budget_seconds = rules_.tuning_seconds;
    options.cold_cache = rules_.cold;
    tuned_.tune(job_, options);
    job_tuned_ = true;
  }
  return {owner.plan_for(job_).text(),
          [this, &owner]() -> runner { return [this, &owner] { owner.run(job_); }; }};
}

/// The samples that choose are not the samples that are reported, or luck would favour the winner.
setting contest::fastest_of(const std::vector<setting>& settings) {
  if (settings.size() == 1) return settings.front();
  const setting* best = &settings.front();
  double best_seconds = std::numeric_limits<double>::infinity();
  for (const setting& each : settings) {
    const runner run = start(each);
    warm_up(run);
    const auto glance = [&](std::size_t least) {
      return detail::median(sample(run, least, most_samples_a_turn, rules_.sampling_seconds / 32));
    };
    if (glance(1) > 1.15 * best_seconds) continue;
    if (const double seconds = glance(3); seconds < best_seconds) {
      best = &each;
      best_seconds = seconds;
    }
  }
  return *best;
}

/// A hand-written variant's threads spin for as long as its runner lives, so each turn has its own.
entrant contest::enter(const variant& way, const setting& chosen) {
  using kind = variant::kind;
  const auto turn = [this, &way, &chosen, is_long = false]() mutable {
    const runner run = start(chosen);
    if (!is_long) warm_up(run);
    const double seconds = rules_.sampling_seconds / static_cast<double>(rules_.rounds);
    std::vector<double> samples =
        sample(run, 1, most_samples_a_turn, seconds, [this] { flush_data(); });
    is_long = samples.back() > harness::long_run_seconds;
    if (way.settings == nullptr) harness::let_workers_sleep();
    return samples;
  };
  const bool always = way.is == kind::floor || way.is == kind::tuned || way.is == kind::named_plan;
  return {turn, always, way.is != kind::floor};
}

runner contest::start(const setting& chosen) {
  space_.rewind();
  return chosen.prepare();
}

void contest::flush_data() const {
  if (!rules_.cold) return;
  constexpr std::size_t share = std::size_t{64} << 20;
  std::vector<std::future<void>> helpers;
  for (const auto& array : data_->arrays()) {
    const std::byte* rest = array.data();
    std::size_t bytes = array.size();
    for (; bytes > share; bytes -= share, rest += share)
      helpers.push_back(std::async(std::launch::async, detail::flush_from_caches, rest, share));
    detail::flush_from_caches(rest, bytes);
  }
}

void contest::verify(const setting& chosen) {
  data_->reset();
  {
    const runner run = start(chosen);
    space_.poison();
    run();
  }
  if (const auto mistake = data_->check()) throw std::runtime_error("wrong results: " + *mistake);
}

}  // namespace xferkit::bench
