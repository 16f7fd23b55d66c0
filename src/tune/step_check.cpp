#include "tune/step_check.hpp"

#include <algorithm>
#include <utility>

#include "tune/verify/inputs.hpp"
#include "tune/verify/reference.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

/// More than a device's cache holds, so that the kernel's time is a true one.
constexpr std::size_t checked_bytes = 256 * mib;
/// Limits on the check of all items, which takes two copies on the host.
constexpr double most_checked_bytes = 16e9;
constexpr double checked_bytes_a_second = 1e9;

class step_checker {
 public:
  step_checker(step_trials& trials, const tune_options& options, const step_conditions& conditions,
               job_findings& found, report& written)
      : job_(trials.job()),
        options_(options),
        machine_(trials.machine()),
        found_(found),
        trials_(trials),
        steps_(job_.source->steps),
        conditions_(conditions),
        report_(written) {}

  step_check run() {
    check_chunks();
    result_.must_run_whole = conditions_.must_run_whole;
    return std::move(result_);
  }

 private:
  void tell(std::string_view step) const {
    if (options_.progress) options_.progress(step);
  }

  void check_chunks() {
    tell("whole-buffer run");
    const step_plan untuned = trials_.required(job_, untuned_step_policy(machine_), conditions_);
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
      result_.findings.push_back({topic::differs_from_itself, {}, std::move(difference)});
      result_.doubt = "the function differs from itself";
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
    result_.findings.push_back({topic::constant_inputs});
    result_.doubt = "its inputs are constant";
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
        "elements in only some steps, or keeps a clock of its own in place of the chunk's step";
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

  const bound_job& job_;
  const tune_options& options_;
  engine& machine_;
  job_findings& found_;
  step_trials& trials_;
  std::size_t steps_;
  step_conditions conditions_;
  report& report_;
  step_check result_;
};

}  // namespace

step_check check_steps(step_trials& trials, const tune_options& options,
                       const step_conditions& conditions, job_findings& found, report& written) {
  return step_checker(trials, options, conditions, found, written).run();
}

}  // namespace xferkit::detail
