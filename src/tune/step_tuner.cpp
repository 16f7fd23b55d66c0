#include "tune/step_tuner.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "plan/ranking.hpp"
#include "steps/step_run.hpp"
#include "tune/explain/findings.hpp"
#include "tune/sampler.hpp"
#include "tune/step_trials.hpp"
#include "tune/verify/inputs.hpp"
#include "tune/verify/reference.hpp"
#include "util/statistics.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

constexpr std::size_t checked_steps = 5;
/// More than a device's cache holds, so that the kernel's time is a true one.
constexpr std::size_t checked_bytes = 256 * mib;
/// Limits on the check of all items, which takes two copies on the host.
constexpr double most_checked_bytes = 16e9;
constexpr double checked_bytes_a_second = 1e9;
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
    check_chunks();
    search();
    conclude();
    return std::move(result_);
  }

 private:
  void tell(std::string_view step) const {
    if (options_.progress) options_.progress(step);
  }

  void check_chunks() {
    tell("whole-buffer run");
    const step_plan untuned =
        lay_out_steps(job_, untuned_step_policy(machine_), chooser_, machine_, conditions_);
    const std::size_t row_bytes = row_weight(job_, untuned.laid);
    const row_grid& grid = untuned.laid.grid;
    step_conditions guarded = conditions_;
    if (untuned.limits.why_whole.empty())
      guarded.guard = std::min(4 * row_bytes + 4 * kib, guarded.device_room / 64);
    const plan whole = untuned_step_policy(machine_).with_bytes("chunk", 0);
    const auto data =
        trials_.copy_first(std::max(checked_bytes / row_bytes, 16 * grid.lag(2)), untuned,
                           [&](const bound_job& first) {
                             return trials_.laid_out(first, whole, guarded).has_value();
                           });
    const auto job = first_and_last_steps(*data, checked_steps);
    const step_plan in_one_piece = trials_.required(*job, whole, guarded);

    trials_.run(*data, job, in_one_piece);
    reference expected(*data, machine_);
    report_.digest = expected.digest();
    trials_.run(*data, job, in_one_piece, [&](step_run& run) {
      run.time_calls();
      run.execute();
      double fastest = run.timed_calls().front().seconds / real(run.timed_calls().front().items);
      for (const timed_call& each : run.timed_calls())
        fastest = std::min(fastest, each.seconds / real(each.items));
      report_.kernel_seconds = fastest * real(job_.items) * real(steps_);
    });
    std::string difference = expected.compare(*data);
    time_steps_back_to_back(*data, in_one_piece);
    if (!difference.empty()) {
      findings_.push_back({topic::differs_from_itself, {}, std::move(difference)});
      doubt_ = "the function differs from itself";
      conditions_.must_run_whole = trials_.laid_out(job_, whole, conditions_).has_value();
      return;
    }
    if (!untuned.limits.why_whole.empty()) return;

    tell("chunks");
    const plan chunks = whole.with_bytes("chunk", divide_up(job->items, 8) * row_bytes)
                            .with_number("depth", 2)
                            .with_number("fuse", 3);
    // Only where the ring turns does a chunk lack the rows beyond its halo for certain.
    guarded.must_travel = true;
    auto in_chunks = trials_.laid_out(*job, chunks, guarded);
    if (!in_chunks) in_chunks = trials_.laid_out(*job, chunks.with_number("fuse", 1), guarded);
    guarded.must_travel = false;
    if (!in_chunks) in_chunks = trials_.required(*job, chunks, guarded);
    trials_.run(*data, job, *in_chunks);
    difference = expected.compare(*data);
    if (!difference.empty()) return disprove_chunks(in_chunks->name, difference);
    if (job->items != job_.items) {
      guarded.must_travel = true;
      if (check_all_items(in_chunks->name, guarded, row_bytes)) return;
      report_.notes.push_back("Only the first " + std::to_string(job->items) + " of " +
                              std::to_string(job_.items) +
                              " items were checked in chunks, for lack of time or memory.");
    }
    note_constant_inputs(data->job());
  }

  void note_constant_inputs(const bound_job& checked) {
    if (!inputs_are_constant(checked, machine_)) return;
    findings_.push_back({topic::constant_inputs});
    doubt_ = "its inputs are constant";
  }

  /// A function may do otherwise on later items, as at a boundary. These need not fit in one piece,
  /// so `fused` is compared with one step a trip, cut elsewhere. False if that cannot be afforded.
  bool check_all_items(const plan& fused, const step_conditions& guarded,
                       std::size_t row_bytes) try {
    const double bytes = real(row_bytes) * real(job_.items);
    const double affordable = options_.budget_seconds
                                  ? *options_.budget_seconds * checked_bytes_a_second
                                  : most_checked_bytes;
    const std::size_t shorter = fused.bytes("chunk").value_or(0) / 9 * 7;
    const plan single = fused.with_number("fuse", 1).with_bytes("chunk", shorter);
    if (bytes > affordable) return false;

    tell("all items");
    working_copy data(job_, job_.items, machine_);
    const auto job = first_and_last_steps(data, 3);
    const auto one_a_trip = trials_.laid_out(*job, single, guarded);
    const auto many_a_trip = trials_.laid_out(*job, fused, guarded);
    if (!one_a_trip || !many_a_trip) return false;
    trials_.run(data, job, *one_a_trip);
    reference expected(data, machine_);
    trials_.run(data, job, *many_a_trip);
    const std::string difference = expected.compare(data);
    difference.empty() ? note_constant_inputs(data.job()) : disprove_chunks(fused, difference);
    return true;
  } catch (const error& failure) {
    if (failure.code() != errc::out_of_memory || failure.details().sticky) throw;
    return false;
  }

  /// A call that is waited for takes longer than one of many, which shows in a short kernel.
  void time_steps_back_to_back(working_copy& data, const step_plan& in_one_piece) {
    constexpr double short_step_seconds = 300e-6;
    constexpr std::size_t further_steps = 200;
    const double share = real(data.job().items) / real(job_.items);
    const double step_seconds = report_.kernel_seconds * share / real(steps_);
    if (steps_ <= further_steps || step_seconds > short_step_seconds) return;
    const auto fastest = [&](std::size_t steps) {
      const auto once = [&] { return trials_.run(data, first_steps(data, steps), in_one_piece); };
      return std::min(once(), once());
    };
    const double one_of_many = (fastest(further_steps + 1) - fastest(1)) / further_steps;
    if (one_of_many > 0) report_.kernel_seconds = one_of_many * real(steps_) / share;
  }

  void disprove_chunks(const plan& tried, const std::string& difference) {
    found_.add({true, true, {}});
    conditions_.must_run_whole = true;
    const std::string causes =
        "An item reads further than is declared: widen its halo. Or the function writes some "
        "elements in "
        "only some steps, or keeps a clock of its own in place of the chunk's step";
    if (!trials_.laid_out(job_, untuned_step_policy(machine_), conditions_)) {
      throw in_context(
          error(errc::wrong_result,
                "it is too large to run in one piece, and in chunks " + difference + ". " + causes),
          *job_.source, tried);
    }
    report_.notes.push_back(
        "Chunks have given wrong results, so the job always runs in one piece. " + causes + ".");
    report_.candidates.push_back({tried, status::wrong, difference, 0, {}, {}});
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
    const auto [job, part] = planned ? shortened(*planned) : decltype(shortened(*planned)){};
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

  static double real(std::size_t value) { return static_cast<double>(value); }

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
  tuning_result result;
  const auto refusal = until_scratch_is_known(job, machine, [&]() -> std::optional<error> {
    try {
      result = step_tuning(job, options, machine, chooser, found).run();
      return std::nullopt;
    } catch (const error& failure) {
      if (failure.code() != errc::out_of_memory || failure.details().sticky) throw;
      return failure;
    }
  });
  if (refusal) throw error(*refusal);
  return result;
} catch (const fatal_failure& failure) {
  std::rethrow_exception(failure.cause);
}

}  // namespace xferkit::detail
