#include "tune/step_tuner.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "plan/ranking.hpp"
#include "steps/step_run.hpp"
#include "tune/explain/findings.hpp"
#include "tune/sampler.hpp"
#include "tune/step_check.hpp"
#include "util/arithmetic.hpp"
#include "util/statistics.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

constexpr std::size_t timed_bytes = 1 * gib;
constexpr std::size_t timed_trips = 2;
/// A plan must take no more than this share of the untuned one's time to replace it.
constexpr double telling_share = 0.98;

class step_tuning {
 public:
  step_tuning(const bound_job& job, const tune_options& options, engine& machine,
              const plan_chooser& chooser, job_findings& found)
      : job_(job),
        options_(options),
        machine_(machine),
        chooser_(chooser),
        found_(found),
        trials_(job, machine, chooser),
        steps_(job.source->steps) {
    report_ = blank_report(job, machine.device);
    conditions_.device_room = room_for_steps(machine);
  }

  tuning_result run() {
    for (const plan& asked : options_.plans) trials_.laid_out(job_, asked, conditions_);
    conditions_.must_run_whole = found_.must_run_whole;
    step_check checked = check_steps(trials_, options_, conditions_, found_, report_);
    conditions_.must_run_whole = checked.must_run_whole;
    doubt_ = std::move(checked.doubt);
    findings_ = std::move(checked.findings);
    search();
    conclude();
    return std::move(result_);
  }

 private:
  void tell(std::string_view step) const {
    if (options_.progress) options_.progress(step);
  }

  void search() {
    const plan policy = untuned_step_policy(machine_);
    step_plan untuned = lay_out_steps(job_, policy, chooser_, machine_, conditions_);
    const step_division& division = untuned.laid.division;
    const std::size_t row_bytes = row_weight(job_, untuned.laid);
    timed_ = trials_.copy_first(
        division.stays ? timed_bytes / row_bytes : 4 * division.ring(untuned.laid.grid), untuned,
        [&](const bound_job& first) {
          return !division.stays || trials_.laid_out(first, untuned.name, conditions_);
        });
    // A ring takes all the room that there is, so it must be planned beside the copy.
    if (!division.stays) {
      conditions_.device_room = room_for_steps(machine_);
      untuned = lay_out_steps(job_, policy, chooser_, machine_, conditions_);
    }
    if (const auto [job, planned] = shortened(untuned); planned) {
      trials_.run(*timed_, job, *planned, [&, limits = planned->limits](step_run& run) {
        conditions_.costs = run.open_with_timed_calls(limits);
      });
    }
    untuned = lay_out_steps(job_, policy, chooser_, machine_, conditions_);
    untuned_ = untuned.name;
    const plan baseline =
        untuned.laid.division.stays ? plan("pageable:chunk=0") : plan("pageable:depth=1,fuse=1");

    for (const plan& asked : options_.plans) enter(asked, true);
    if (options_.plans.empty()) enter(policy, true);
    if (options_.plans.empty() && !untuned.laid.division.stays) enter_cached_chunks();
    const double pace = std::max(0.6, 6 * clock_.seconds());
    for (std::optional<std::size_t> explored; options_.plans.empty() && leader() != explored;) {
      explored = leader();
      for (const plan& near : neighbours(report_.candidates[*explored].plan)) {
        if (options_.exhaustive || options_.budget_seconds || clock_.seconds() < pace) enter(near);
      }
    }
    if (const candidate* plain = enter(baseline)) report_.baseline_seconds = plain->median_seconds;
  }

  /// If both sides of a chunk stay in the device's cache, its steps can outrun resident ones. The
  /// sizes between that and the usual one are slower than either, so no neighbour leads there.
  void enter_cached_chunks() {
    const std::size_t cached = machine_.device.description.cache_bytes / 4;
    const std::size_t usual = untuned_.bytes("chunk").value_or(0);
    if (cached == 0 || usual < 4 * cached) return;
    const std::size_t depth = usual / cached * untuned_.number("depth").value_or(1);
    enter(untuned_.with_bytes("chunk", cached)
              .with_number("depth", std::min(depth, most_step_slots)));
  }

  [[nodiscard]] static std::vector<plan> neighbours(const plan& from) {
    const std::size_t chunk = from.bytes("chunk").value_or(0);
    if (chunk == 0) return {from.without("chunk").with_number("fuse", 1)};
    const std::size_t fuse = from.number("fuse").value_or(1);
    const plan any_chunk = from.without("chunk").without("depth");
    return {any_chunk.with_number("fuse", 2 * fuse),
            any_chunk.with_number("fuse", divide_up(2 * fuse, 3) - (fuse == 2 ? 1 : 0)),
            from.with_bytes("chunk", 2 * chunk).without("fuse"),
            from.with_bytes("chunk", divide_up(chunk, 2)),
            any_chunk.with_number("depth", from.number("depth") == 2U ? 3 : 2).without("fuse")};
  }

  /// A few trips of the first items, divided as the whole job would be.
  std::pair<std::shared_ptr<const bound_job>, std::optional<step_plan>> shortened(
      const step_plan& planned) {
    const step_division& division = planned.laid.division;
    const std::size_t trips = divide_up(steps_, division.fuse);
    const std::size_t overlapping = division.chunk < planned.laid.grid.rows ? division.fuse : 0;
    const std::size_t steps = division.stays
                                  ? 2 * overlapping + checked_steps
                                  : std::min(trips, timed_trips) * divide_up(steps_, trips);
    const auto job = first_steps(*timed_, std::min(steps_, steps));
    step_conditions same = conditions_;
    same.must_travel = !division.stays;
    return {job, trials_.laid_out(*job, planned.name, same)};
  }

  /// Times a plan, unless that has been done. Null if it has no time.
  const candidate* enter(const plan& chosen, bool is_essential = false) {
    if (!is_essential && options_.budget_seconds && clock_.seconds() > *options_.budget_seconds) {
      cut_short_ = true;
      return nullptr;
    }
    std::vector<candidate>& all = report_.candidates;
    const bool is_disproved = conditions_.must_run_whole && chosen.bytes("chunk").value_or(0) != 0;
    const auto planned = is_disproved ? std::nullopt : trials_.laid_out(job_, chosen, conditions_);
    const plan& name = options_.plans.empty() && planned ? planned->name : chosen;
    for (const candidate& known : all) {
      if (known.plan == name) return known.samples_seconds.empty() ? nullptr : &known;
    }
    auto [job, part] = planned ? shortened(*planned) : decltype(shortened(*planned)){};
    // A copy on the device may leave room for too few items. Their time is scaled all the same.
    if (planned && !part && is_essential && options_.plans.empty())
      part = trials_.laid_out(*job, chosen, conditions_);
    if (!part) {
      const std::string why = is_disproved ? "chunks have given wrong results" : trials_.refusal();
      if (is_essential) all.push_back({name, status::skipped, why, 0, {}, {}});
      return nullptr;
    }

    tell(name.text());
    candidate made{name, doubt_.empty() ? status::ok : status::unverified, doubt_, 0, {}, {}};
    const std::string failure =
        failure_of([&, &job = job, &part = part] { made.samples_seconds = sample(job, *part); });
    if (!failure.empty()) {
      all.push_back({name, status::failed, failure, 0, {}, {}});
      return nullptr;
    }
    if (job->items != job_.items || job->source->steps != steps_) {
      made.scaled_from_items = job->items;
      // Where the data stays, the steps that were left out are all resident ones.
      const double left_out =
          report_.kernel_seconds * (1 - real(job->source->steps) / real(steps_));
      for (double& seconds : made.samples_seconds) {
        seconds = planned->laid.division.stays
                      ? seconds * real(job_.items) / real(job->items) + left_out
                      : seconds * planned->laid.expected_seconds / part->laid.expected_seconds;
      }
    }
    made.median_seconds = median(made.samples_seconds);
    return &all.emplace_back(std::move(made));
  }

  std::vector<double> sample(const std::shared_ptr<const bound_job>& job, const step_plan& part) {
    constexpr std::size_t most_samples = 7;
    constexpr double enough_seconds = 0.03;
    std::vector<double> samples;
    double total = 0;
    for (bool is_first = true; samples.size() < most_samples && total < enough_seconds;
         is_first = false) {
      if (options_.between_runs) options_.between_runs();
      const std::size_t allocations = machine_.pool.allocations();
      const double seconds = trials_.run(*timed_, job, part);
      if (is_first && machine_.pool.allocations() != allocations) continue;
      total += samples.emplace_back(seconds);
    }
    return samples;
  }

  [[nodiscard]] std::optional<std::size_t> leader() const {
    std::optional<std::size_t> best;
    const auto handicapped = [&](std::size_t index) {
      const candidate& entry = report_.candidates[index];
      return entry.median_seconds * (entry.plan == untuned_ ? telling_share : 1);
    };
    for (std::size_t i = 0; i < report_.candidates.size(); ++i) {
      if (report_.candidates[i].samples_seconds.empty()) continue;
      if (!best || handicapped(i) < handicapped(*best)) best = i;
    }
    return best;
  }

  void conclude() {
    const auto winner = leader();
    if (!winner) {
      const candidate& tried = report_.candidates.back();
      throw in_context(error(errc::unsupported, "no plan can run it: " + tried.reason),
                       *job_.source, tried.plan);
    }
    for (const candidate& each : report_.candidates) {
      if (each.plan == untuned_) report_.untuned_seconds = each.median_seconds;
    }
    rank(report_.candidates, winner);
    const candidate& best = report_.best();
    const double share = std::min(report_.kernel_seconds / best.median_seconds, 1.0);
    report_.bottleneck = share > 0.5 ? bottleneck::kernel : bottleneck::link;
    report_.verdict = "Its steps run at " + fixed_point(100 * share, 0) +
                      "% of their speed on resident data." +
                      (share > 0.5 ? ""
                                   : " More steps in one run, or a larger device budget, let "
                                     "a chunk do more on each trip.");
    if (cut_short_) findings_.push_back({topic::cut_short});
    wording(*job_.source, options_.language).write(findings_, report_);
    if (options_.objective != objective::time || options_.cold_cache)
      report_.notes.emplace_back("A job with steps is always ranked by time, with warm caches.");

    result_.conclusive = doubt_.empty();
    result_.expected_seconds = best.median_seconds;
    result_.findings = {best.plan.bytes("chunk") == 0U, found_.must_run_whole,
                        found_.had_wrong_plan, false};
  }

  const bound_job& job_;
  const tune_options& options_;
  engine& machine_;
  const plan_chooser& chooser_;
  job_findings& found_;
  step_trials trials_;
  std::size_t steps_;
  stopwatch clock_;
  step_conditions conditions_;
  std::unique_ptr<working_copy> timed_;
  std::string doubt_;  ///< Why the check has proved nothing, if so.
  plan untuned_;
  bool cut_short_ = false;
  std::vector<finding> findings_;
  tuning_result result_;
  report& report_ = result_.report;
};

}  // namespace

tuning_result tune_steps(const bound_job& job, const tune_options& options, engine& machine,
                         const plan_chooser& chooser, job_findings& found) try {
  if (job.items == 0 || job.source->steps == 0)
    throw error(errc::invalid_argument, "without an item and a step, there is nothing to time");
  // Each refusal of scratch memory hides the function's later requests.
  constexpr int most_attempts = 16;
  for (int attempts = 1;; ++attempts) {
    const step_scratch before = scratch_of(job, machine.temporaries);
    try {
      return step_tuning(job, options, machine, chooser, found).run();
    } catch (const error& failure) {
      const step_scratch after = scratch_of(job, machine.temporaries);
      if (!is_refusal(failure) || failure.details().sticky || attempts == most_attempts ||
          (after.a_call == before.a_call && after.an_item == before.an_item)) {
        throw;
      }
    }
    machine.release_memory(memory_kind::device);
  }
} catch (const fatal_failure& failure) {
  std::rethrow_exception(failure.cause);
}

}  // namespace xferkit::detail
