#include "contest.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <stdexcept>
#include <thread>

namespace xferkit::bench {
namespace {

/// Longer than xferkit's idle workers spin before they sleep.
constexpr std::chrono::milliseconds settling_time{5};
constexpr std::size_t most_samples = 200;

context_options without_stored_decisions() {
  context_options options;
  options.cache_dir = "";
  return options;
}

measurement sample(const runner& run, std::size_t least_samples, double seconds) {
  using clock = std::chrono::steady_clock;
  std::vector<double> samples;
  for (double spent = 0;
       samples.size() < least_samples || (spent < seconds && samples.size() < most_samples);) {
    const auto start = clock::now();
    run();
    const std::chrono::duration<double> taken = clock::now() - start;
    spent += samples.emplace_back(taken.count());
  }
  std::sort(samples.begin(), samples.end());
  const std::size_t count = samples.size();
  return {"", (samples[(count - 1) / 2] + samples[count / 2]) / 2, samples.front(), count};
}

}  // namespace

const std::vector<variant>& all_variants() {
  using kind = variant::kind;
  static const std::vector<variant> variants{
      {"floor", kind::floor, link_floor},
      {"naive", kind::naive, naive},
      {"pinned_copies", kind::hand_written, pinned_copies},
      {"zero_copy", kind::hand_written, zero_copy},
      {"mapped_outputs", kind::hand_written, mapped_outputs},
      {"pipeline", kind::hand_written, pipeline},
      {"xferkit_untuned", kind::untuned},
      {"xferkit_tuned", kind::tuned},
  };
  return variants;
}

contest::contest(time_limits limits)
    : limits_(limits), untuned_(without_stored_decisions()), tuned_(without_stored_decisions()) {}

measurement contest::measure(const scenario& wanted, const variant& way) {
  load(wanted);
  std::this_thread::sleep_for(settling_time);
  const setting chosen = choose_setting(way);
  const runner run = warm_runner(chosen);
  measurement result = sample(run, 5, limits_.sampling_seconds);
  result.label = chosen.label;
  if (way.is != variant::kind::floor) verify(run);
  return result;
}

void contest::load(const scenario& wanted) {
  if (loaded_ == &wanted) return;
  loaded_ = nullptr;
  data_.reset();
  data_ = wanted.recipe.make({tuned_, wanted.bytes, wanted.memory});
  job_ = data_->job();
  job_tuned_ = false;
  if (has_baselines(wanted.recipe.name)) {
    std::vector<host_array> arrays;
    for (const auto& array : data_->arrays()) arrays.push_back({array.data(), array.size()});
    problem_ = describe(wanted.recipe.name, arrays, wanted.memory == memory_kind::pinned);
  }
  loaded_ = &wanted;
}

setting contest::choose_setting(const variant& way) {
  if (way.settings != nullptr)
    return fastest_of(way.settings({problem_, space_, device().threads}));

  context& owner = way.is == variant::kind::tuned ? tuned_ : untuned_;
  if (way.is == variant::kind::tuned && !job_tuned_) {
    tune_options options;
    options.budget_seconds = limits_.tuning_seconds;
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
    const runner run = warm_runner(each);
    const double glance = limits_.sampling_seconds / 32;
    if (sample(run, 1, glance).least_seconds > 1.15 * best_seconds) continue;
    if (const double seconds = sample(run, 3, glance).median_seconds; seconds < best_seconds) {
      best = &each;
      best_seconds = seconds;
    }
  }
  return *best;
}

runner contest::warm_runner(const setting& chosen) {
  space_.rewind();
  runner run = chosen.prepare();
  run();
  return run;
}

void contest::verify(const runner& run) {
  data_->reset();
  space_.poison();
  run();
  if (const auto mistake = data_->check()) throw std::runtime_error("wrong results: " + *mistake);
}

}  // namespace xferkit::bench
