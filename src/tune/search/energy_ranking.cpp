#include "tune/search/energy_ranking.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <thread>

#include "tune/search/energy_meter.hpp"

namespace xferkit::detail {
namespace {

// A card's power varies by less than this between plans, so slower ones cannot use less energy.
constexpr double most_slowdown = 2.5;
constexpr std::size_t fastest_measured = 2;

class run_meter {
 public:
  run_meter(const sensors& meters, sampler& timer) : meters_(meters), timer_(timer) {}

  std::optional<double> watts_of(working_copy& data, const arranged_plan& way) {
    double running = 0;
    const stopwatch clock;
    const auto mean = measure([&] { running += timer_.sample(data, way); });
    // Restoring the data between runs is not the plan's doing.
    const double busy = running / clock.seconds();
    if (!mean || busy > 0.95) return mean;
    if (!idle_) idle_ = measure([] { std::this_thread::sleep_for(std::chrono::milliseconds(5)); });
    if (!idle_) return std::nullopt;
    return std::max(*mean, (*mean - *idle_ * (1 - busy)) / busy);
  }

 private:
  std::optional<double> measure(const std::function<void()>& work) {
    return watts_during(meters_, work, [this] { return timer_.out_of_time(); });
  }

  const sensors& meters_;
  sampler& timer_;
  std::optional<double> idle_;
};

/// Measures the joules of the baseline and of the likely winners.
void measure_energy(std::vector<candidate>& ranked, working_copy& data, const proposer& plans,
                    const plan& baseline, const sensors& meters, sampler& timer) {
  run_meter meter(meters, timer);
  std::set<std::string> policies;
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    candidate& timed_plan = ranked[i];
    if (timed_plan.samples_seconds.empty() || (i != 0 && timed_plan.status != status::ok)) continue;
    const bool likely =
        (policies.insert(timed_plan.plan.policy()).second || i < fastest_measured) &&
        timed_plan.median_seconds < most_slowdown * ranked.front().median_seconds;
    if (!likely && timed_plan.plan != baseline) continue;
    static_cast<void>(failure_of([&] {
      const auto watts = meter.watts_of(data, {timed_plan.plan, plans.arrange(timed_plan.plan)});
      if (watts) timed_plan.joules = *watts * timed_plan.median_seconds;
    }));
  }
}

}  // namespace

bool rank_by_energy(std::vector<candidate>& ranked, const plan& plain, objective goal,
                    double eds_k) {
  const auto is_baseline = [&](const candidate& each) { return each.plan == plain; };
  const auto baseline = std::find_if(ranked.begin(), ranked.end(), is_baseline);
  const candidate unit = baseline != ranked.end() && baseline->joules ? *baseline : ranked.front();
  if (!unit.joules || !ranked.front().joules) return false;
  const auto cost = [&](const candidate& timed_plan) {
    if (!timed_plan.joules) return std::numeric_limits<double>::infinity();
    const double energy = *timed_plan.joules / *unit.joules;
    const double time = timed_plan.median_seconds / unit.median_seconds;
    if (goal == objective::eds) return ((eds_k - 1) * energy + time) / eds_k;
    return goal == objective::edp ? energy * time : energy;
  };
  std::stable_sort(ranked.begin(), ranked.end(),
                   [&](const candidate& a, const candidate& b) { return cost(a) < cost(b); });
  return true;
}

bool weigh_energy(report& found, const tune_options& options, working_copy& data,
                  const proposer& plans, const plan& baseline, const sensors& meters,
                  sampler& timer, bool alone) {
  if (options.objective == objective::time) return true;
  if (!meters.gpu_joules || !alone) {
    found.notes.push_back(
        std::string("Energy is unavailable ") +
        (alone ? "without NVML's counter for this device" : "to processes that tune together") +
        ", so the plans are ranked by time.");
    return true;
  }
  if (options.progress) options.progress("energy");
  measure_energy(found.candidates, data, plans, baseline, meters, timer);
  if (!rank_by_energy(found.candidates, baseline, options.objective, options.eds_k)) {
    found.notes.emplace_back(
        "Energy is unresolved: the GPU's counter did not move often enough in the "
        "time allowed, so the plans are ranked by time.");
    return false;
  }
  found.objective = options.objective;
  found.notes.emplace_back(meters.cpu_joules
                               ? "Joules are those of the whole GPU and all CPU packages, other "
                                 "programs' share included."
                               : "Joules are those of the whole GPU. RAPL cannot be read, so the "
                                 "worker threads are not counted.");
  return true;
}

}  // namespace xferkit::detail
