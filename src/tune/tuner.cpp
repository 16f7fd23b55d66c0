#include "tune/tuner.hpp"

#include <algorithm>
#include <cmath>

#include "job/chunking.hpp"
#include "job/shape.hpp"
#include "platform/trace_range.hpp"
#include "tune/explain/advice.hpp"
#include "tune/explain/verdict.hpp"
#include "tune/search/energy_ranking.hpp"
#include "tune/search/first_plans.hpp"
#include "tune/search/search.hpp"
#include "tune/verify/copy_room.hpp"
#include "tune/verify/input_check.hpp"
#include "tune/verify/inputs.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

constexpr double calibration_seconds = 0.15;

// Short runs are noisy and cheap to repeat, and the cost model knows least about them. This is the
// time of a reference run.
constexpr double short_job_seconds = 4e-3;

effort effort_for(const tune_options& options, bool is_short) {
  effort tried;
  if (!is_short && !options.exhaustive) return tried;
  tried.screening_visits = 3;
  tried.final_visits = options.exhaustive ? 25 : 15;
  tried.finalists = options.exhaustive ? 8 : 6;
  tried.reach = 2;
  tried.explore_all = options.exhaustive;
  tried.breadth = 6;
  tried.patience = 2;
  return tried;
}

void check_options(const tune_options& options) {
  if (options.budget_seconds && !(*options.budget_seconds >= 0)) {
    throw error(errc::invalid_argument, "the time budget must not be negative");
  }
  if (!(options.eds_k > 1) || std::isinf(options.eds_k)) {
    throw error(errc::invalid_argument, "eds_k must be a number above 1");
  }
}

/// One call of `tune`.
class tuning {
 public:
  tuning(const bound_job& job, const tune_options& options, const tuning_setup& setup,
         consensus& peers)
      : job_(job),
        options_(options),
        setup_(setup),
        machine_(setup.machine),
        peers_(peers),
        timer_(setup.machine, options, peers, setup.meters.throttled),
        first_plans_(job, shape_, options, setup.policies, setup.machine) {
    timer_.count_in_samples(setup.call_overhead);
  }

  tuning_result run() {
    timer_.take_step();  // The reference and its checks are to see data like the loop's.
    shape_ = describe(job_, machine_);
    machine_.order.wait_for_default_streams();
    mark_packable(job_, machine_.device.description, shape_);
    setup_.findings.add(peers_.join(setup_.findings));
    for (const plan& asked : options_.plans) static_cast<void>(first_plans_.arrange(asked));
    const bool has_time = options_.budget_seconds.value_or(1) > 2 * calibration_seconds;
    rates_ = setup_.rates(!peers_.any(!has_time));

    if (options_.progress) options_.progress("whole-buffer run");
    working_copy data(job_, affordable_items(job_, machine_), machine_);
    const arranged_plan winner = search_plans(data);
    report& found = result_.report;
    // Advice takes unlike steps in unlike processes, so a group of processes goes without. So does
    // a function that writes to its inputs, which advice would put where it sees them in place.
    std::vector<relocation> measured;
    if (peers_.alone() && !overwrites_inputs_) measured = time_relocations(data);
    const auto step = time_step_in(job_);
    if (step && 2 * found.kernel_seconds < found.best().median_seconds) findings_.push_back(*step);
    const wording words(*job_.source, options_.language);
    words.write(findings_, found);
    explain(found, winner.schedule, shape_, rates_, machine_.info.threads, std::move(measured),
            words);
    return std::move(result_);
  }

 private:
  std::vector<relocation> time_relocations(const working_copy& data) {
    report& found = result_.report;
    if (options_.progress) options_.progress("advice");
    const working_copy first_items(data, advice_items_);
    adviser other_homes(first_items, found, setup_.policies, rates_, machine_, timer_);
    std::vector<relocation> measured = other_homes.advise();
    if (other_homes.lacked_time()) findings_.push_back({topic::advice_left_out});
    return measured;
  }

  /// A CPU function can be a thousand times slower than the GPU's, so it is first timed on a
  /// little.
  std::string why_cpu_is_hopeless(const working_copy& data, const verifier& checks) {
    if (!shape_.why_not_hybrid.empty() || job_.device_function == nullptr || job_.items == 0)
      return {};
    if (!shape_.why_whole.empty()) {
      const bool small = checks.kernel_seconds() < 100e-6 && checks.whole_seconds() < 10e-3;
      return small ? "" : "the job cannot be split, and is too large to try on one CPU thread";
    }
    const std::size_t items = chunk_end(data.job(), 0, part_step(job_), 16 * kib);
    double seconds = 0;
    std::string failure = failure_of([&] {
      consensus nobody;
      working_copy little(job_, items, machine_);
      const arranged_plan on_cpu = first_plans_.arrange(plan::parse("hybrid:chunk=0,cpu=all"));
      const input_check shields(little, on_cpu.schedule, machine_);
      const auto samples = sampler(machine_, options_, nobody).visit(little, on_cpu);
      seconds = *std::min_element(samples.begin(), samples.end());
    });
    seconds *=
        static_cast<double>(data.job().items) / static_cast<double>(items * machine_.info.threads);
    if (!failure.empty() || seconds < 4 * checks.whole_seconds()) return failure;
    return "the CPU alone would take about " + readable_seconds(seconds) + ", too long to help";
  }

  judging_facts facts_for(const working_copy& data, const verifier& checks) {
    return {&job_, inputs_are_constant(data.job(), machine_),
            timer_.out_of_time() ? "the time budget ran out" : why_cpu_is_hopeless(data, checks),
            &options_.plans};
  }

  [[nodiscard]] bool has_chunks(const plan& chosen) const {
    return first_plans_.arrange(chosen).schedule.chunk_bytes != 0;
  }

  /// Its chunks are no larger than any process's reference could take.
  plan agree_on_baseline(const verifier& checks) {
    const std::size_t own = checks.whole().schedule.chunk_bytes;
    const double least = -peers_.largest(own != 0 ? -static_cast<double>(own) : -0x1p63);
    const std::size_t bytes = least < 0x1p62 ? static_cast<std::size_t>(least) : 0;
    return plan(peers_.leaders(first_plans_.baseline(bytes).text()));
  }

  /// It also brings large chunks into the search, where each call of the function costs much.
  plan find_untuned_plan(working_copy& data, bool may_run) {
    const plan own = setup_.untuned(data.job(), [&](pacer& pace) {
      if (!may_run || !timer_.has_time_for(0)) return false;
      if (options_.progress) options_.progress("untuned run");
      return failure_of([&] { timer_.run_paced(data, pace); }).empty();
    });
    return plan(peers_.leaders(own.text()));
  }

  arranged_plan search_plans(working_copy& data) {
    verifier checks(data, first_plans_.references(data, peers_), machine_, timer_, setup_.events,
                    findings_);
    const bool in_pieces = peers_.any(checks.is_in_pieces());
    const bool staged = !peers_.any(checks.whole().plan.policy() != "pinned");
    const plan baseline = agree_on_baseline(checks);
    const proposer plans(setup_.policies, shape_, machine_.available(), rates_,
                         checks.kernel_seconds());
    overwrites_inputs_ = peers_.any(checks.overwrites_inputs());
    if (overwrites_inputs_) setup_.findings.add({false, true, {}});
    plan_judge judge(data, plans, checks, machine_, peers_, facts_for(data, checks));
    search_rules rules{&options_, in_pieces || peers_.any(has_chunks(baseline)), in_pieces};
    const bool is_short = peers_.largest(checks.whole_seconds()) < short_job_seconds;
    rules.prune = (staged || !is_short) && !options_.exhaustive;
    rules.incumbent = setup_.incumbent;
    screen shortcuts(data, plans, checks, machine_, timer_, setup_.events);
    const bool is_open = options_.plans.empty();
    if (is_open && !options_.exhaustive && options_.objective == objective::time && peers_.alone())
      rules.shortcuts = &shortcuts;
    untuned_ = find_untuned_plan(data, is_open);
    search searched(data, plans, judge, timer_, setup_.findings, rules,
                    effort_for(options_, is_short));
    // The plan that has run goes first, so that there is a winner however soon the budget ends.
    searched.enter({{staged ? checks.whole().plan : baseline, {}}});
    if (is_open && setup_.incumbent) searched.enter_essential(*setup_.incumbent);
    if (is_open) searched.enter_essential(untuned_);
    searched.enter(first_plans_.starts(plans));
    searched.enter({{baseline, {}}});
    if (!in_pieces)
      searched.trust(staged ? checks.whole().plan : plan("pageable"), checks.whole_seconds());
    searched.run();

    report& found = result_.report = blank_report(data.job(), machine_.device);
    found.candidates = searched.results();
    const bool cut_short = timer_.out_of_time();
    settle_winner(checks, cut_short);
    advice_items_ = shortcuts.telling_items(found.best().median_seconds);
    const bool weighed =
        weigh_energy(found, options_, data, plans, baseline, setup_.meters, timer_, peers_.alone());
    record_findings(checks, baseline, judge.facts().constant_inputs, cut_short);
    for (const std::size_t buffer : data.untouched_outputs())
      add_finding(findings_, {topic::untouched_output, {buffer}});
    if (searched.left_neighbours_out() && !cut_short) findings_.push_back({topic::plans_left_out});
    // Its chunks may be too large to win on a part of the job. Among named plans it is no rival,
    // and has a time only if it happens to be one of them or the baseline.
    const bool untuned_is_faster =
        is_open && found.items != job_.items && !setup_.findings.had_wrong_plan &&
        options_.objective == objective::time && found.untuned_seconds != 0 &&
        found.untuned_seconds < 0.95 * found.best().median_seconds;
    result_.matches_untuned_plan = !untuned_is_faster && (!cut_short || found.untuned_seconds != 0);
    result_.conclusive =
        result_.conclusive && !untuned_is_faster && weighed && searched.essentials_had_turns();
    arranged_plan winner{found.best().plan, plans.arrange(found.best().plan)};
    result_.findings = {winner.schedule.chunk_bytes == 0, setup_.findings.must_run_whole,
                        setup_.findings.had_wrong_plan, !data.untouched_outputs().empty()};
    if (!cut_short) record_timeline(data, winner);
    return winner;
  }

  void settle_winner(const verifier& checks, bool cut_short) {
    std::vector<candidate>& candidates = result_.report.candidates;
    candidate& first = candidates.front();
    if (!first.samples_seconds.empty()) return;
    if (!cut_short) {
      const auto wrong = std::find_if(candidates.begin(), candidates.end(), [](const auto& each) {
        return each.status == status::wrong;
      });
      const candidate& blamed = wrong != candidates.end() ? *wrong : first;
      const errc code = wrong != candidates.end() ? errc::wrong_result : errc::unsupported;
      throw in_context(error(code, "no plan can be trusted to run it: " + blamed.reason),
                       *job_.source, blamed.plan);
    }
    // The whole-buffer run is all that there was time for.
    first.status = has_chunks(first.plan) ? status::unverified : status::ok;
    if (first.status == status::ok) first.reason.clear();
    first.median_seconds = peers_.largest(checks.whole_seconds());
    first.samples_seconds = {first.median_seconds};
  }

  void record_findings(verifier& checks, const plan& baseline, bool constant_inputs,
                       bool cut_short) {
    report& found = result_.report;
    found.throttled_samples = timer_.samples_set_aside();
    found.cold_cache = options_.cold_cache;
    found.bytes_out += checks.outputs().appended_bytes();
    found.kernel_seconds = checks.kernel_seconds();
    found.first_call_seconds = checks.first_call_seconds();
    found.digest = checks.outputs().digest();
    bool doubted_a_faster_plan = false;
    for (const candidate& timed_plan : found.candidates) {
      if (timed_plan.samples_seconds.empty()) continue;
      if (timed_plan.plan == baseline) found.baseline_seconds = timed_plan.median_seconds;
      if (timed_plan.plan == untuned_) found.untuned_seconds = timed_plan.median_seconds;
      doubted_a_faster_plan =
          doubted_a_faster_plan || (timed_plan.status == status::unverified &&
                                    timed_plan.median_seconds <= found.best().median_seconds);
    }
    const bool unproven = peers_.any(constant_inputs) && doubted_a_faster_plan;
    const bool unopposed =
        found.candidates.size() < 2 || found.candidates[1].samples_seconds.empty();
    result_.conclusive = !unproven && !(cut_short && unopposed);
    result_.expected_seconds = found.best().median_seconds *
                               static_cast<double>(std::max<std::size_t>(job_.items, 1)) /
                               static_cast<double>(std::max<std::size_t>(found.items, 1));

    if (!checks.self_difference().empty()) {
      findings_.push_back({topic::differs_from_itself, {}, checks.self_difference()});
    } else if (setup_.findings.must_run_whole) {
      findings_.push_back({topic::wrong_in_chunks});
    }
    if (unproven) findings_.push_back({topic::constant_inputs});
    if (found.items != job_.items)
      findings_.push_back({topic::first_items_only, {}, std::to_string(found.items)});
    if (timer_.kept_throttled_samples()) findings_.push_back({topic::throttled});
    if (cut_short) findings_.push_back({topic::cut_short});
    if (checks.synchronises() && shape_.why_whole.empty())
      findings_.push_back({topic::synchronises});
  }

  void record_timeline(working_copy& data, const arranged_plan& winner) {
    if (options_.progress) options_.progress("timeline");
    timeline_recorder recorder(*machine_.device.queues, setup_.events);
    static_cast<void>(failure_of([&] {
      timer_.run_watched(data, winner, std::nullopt, recorder);
      result_.report.timeline = recorder.timeline();
    }));
  }

  const bound_job& job_;
  const tune_options& options_;
  const tuning_setup& setup_;
  engine& machine_;
  consensus& peers_;
  sampler timer_;
  job_shape shape_;
  first_plans first_plans_;
  machine_rates rates_;
  plan untuned_;
  tuning_result result_;
  std::vector<finding> findings_;
  bool overwrites_inputs_ = false;
  std::size_t advice_items_ = 0;
};

}  // namespace

report blank_report(const bound_job& job, const backend& device) {
  report blank;
  blank.job = job.source->name;
  blank.tag = job.source->tag;
  blank.backend = device.description.backend_name();
  blank.device = device.description.name;
  blank.items = job.items;
  const traffic bytes = declared_traffic(job);
  blank.bytes_in = bytes.in;
  blank.bytes_out = bytes.out;

  std::vector<std::string> kinds;
  for (const memory_kind kind : all_memory_kinds) {
    const auto holds_data = [kind](const bound_buffer& buffer) {
      return buffer.memory == kind && buffer.bytes != 0 && buffer.role() != buffer_role::reduce;
    };
    if (std::any_of(job.buffers.begin(), job.buffers.end(), holds_data))
      kinds.emplace_back(to_string(kind));
  }
  blank.memory = kinds.empty() ? "pageable" : join(kinds, "+");
  return blank;
}

tuning_result tune(const bound_job& job, const tune_options& options, const tuning_setup& setup,
                   consensus& peers) {
  const trace_range traced("tune");
  check_options(options);
  try {
    return tuning(job, options, setup, peers).run();
  } catch (const fatal_failure& failure) {
    std::rethrow_exception(failure.cause);
  }
}

}  // namespace xferkit::detail
