// Runs each workload through xferkit and through plain CUDA, in one process and on the same data.

#include <xferkit/error.hpp>

#include <benchmark/benchmark.h>

#include <cstdlib>
#include <deque>
#include <iostream>

#include "contest.hpp"
#include "flags.hpp"
#include "summary.hpp"
#include "util/text.hpp"
#include "util/units.hpp"
#include "workloads/catalogue.hpp"

namespace xferkit::bench {
namespace {

constexpr int exit_bad_usage = 2;
constexpr int exit_no_gpu = 77;

bool applies(const variant& way, const scenario& where, bool quick) {
  if (way.settings == nullptr) return true;
  const coverage written = coverage_of(where.recipe.name);
  if (way.is == variant::kind::hand_written) return !quick && written == coverage::full;
  return written != coverage::none;
}

std::string name_of(const scenario& where, const variant& way) {
  return detail::join({where.recipe.name, detail::exact_size(where.bytes),
                       std::string(to_string(where.memory)), way.name},
                      "/");
}

/// Google Benchmark runs one benchmark at a time. So the first of a scenario measures them all, in
/// turns, and the others report what it left for them.
class session {
 public:
  explicit session(const flags& chosen)
      : contest_(chosen.sampling), variants_(variants_with(chosen.plans)), summary_(variants_) {
    for (const workloads::recipe& recipe : workloads::catalogue()) {
      for (const std::size_t size : chosen.sizes) {
        for (const memory_kind memory : chosen.memories) {
          add(scenarios_.emplace_back(scenario{recipe, size, memory}), chosen.quick);
        }
      }
    }
  }

  int run(std::ostream& table) {
    benchmark::AddCustomContext("gpu", contest_.device().name);
    const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
    benchmark::Shutdown();
    summary_.print(table, contest_.device());
    if (matched == 0) return exit_bad_usage;
    return failed_ ? EXIT_FAILURE : EXIT_SUCCESS;
  }

 private:
  struct entry {
    const scenario* where;
    const variant* way;
    bool selected;
    std::deque<measurement> unreported = {};  ///< Several with --benchmark_repetitions.
  };

  void add(const scenario& where, bool quick) {
    for (const variant& way : variants_) {
      if (!applies(way, where, quick)) continue;
      const std::string name = name_of(where, way);
      const bool selected = passes_filter(name + "/iterations:1/manual_time");
      if (selected && !contest_.can_run(where.recipe)) {
        std::cerr << "Skipping " << where.recipe.name << ": its library is not installed\n";
        return;
      }
      entry& added = entries_.emplace_back(entry{&where, &way, selected});
      const auto body = [this, &added](benchmark::State& state) { report(state, added); };
      // Google Benchmark would report the mean of many iterations. Here one holds all the samples.
      benchmark::RegisterBenchmark(name.c_str(), body)
          ->Iterations(1)
          ->UseManualTime()
          ->Unit(benchmark::kMicrosecond);
    }
  }

  void measure_scenario_of(entry& wanted) {
    wanted.selected = true;
    std::vector<entry*> rivals;
    std::vector<const variant*> ways;
    for (entry& each : entries_) {
      if (each.where != wanted.where || !each.selected) continue;
      rivals.push_back(&each);
      ways.push_back(each.way);
    }
    const std::vector<measurement> results = contest_.measure(*wanted.where, ways);
    for (std::size_t i = 0; i < rivals.size(); ++i) rivals[i]->unreported.push_back(results[i]);
  }

  void report(benchmark::State& state, entry& wanted) {
    while (state.KeepRunning()) {
      if (wanted.unreported.empty()) measure_scenario_of(wanted);
      const measurement result = std::move(wanted.unreported.front());
      wanted.unreported.pop_front();
      if (!result.failure.empty()) {
        failed_ = failed_ || !result.ruled_out;
        state.SkipWithError(result.failure.c_str());
        return;
      }
      state.SetIterationTime(result.median_seconds);
      state.SetLabel(result.label);
      state.SetBytesProcessed(static_cast<std::int64_t>(wanted.where->bytes));
      state.counters["least_us"] = result.least_seconds * 1e6;
      state.counters["samples"] = static_cast<double>(result.samples);
      summary_.add(*wanted.where, *wanted.way, result);
    }
  }

  contest contest_;
  std::vector<variant> variants_;
  // Deques, since their elements are pointed to while they grow.
  std::deque<scenario> scenarios_;
  std::deque<entry> entries_;
  summary summary_;
  bool failed_ = false;
};

bool prints_for_people(int argc, char** argv) {
  for (const std::string_view argument : std::vector<std::string_view>(argv, argv + argc)) {
    if (argument == "--benchmark_format=json" || argument == "--benchmark_format=csv") return false;
  }
  return true;
}

}  // namespace
}  // namespace xferkit::bench

int main(int argc, char** argv) {
  using namespace xferkit;
  std::ostream& table = bench::prints_for_people(argc, argv) ? std::cout : std::cerr;
  benchmark::Initialize(&argc, argv, bench::print_help);
  try {
    return bench::session(bench::parse_flags({argv + 1, argv + argc})).run(table);
  } catch (const error& failure) {
    std::cerr << "xferkit-workload-bench: " << failure.what() << '\n';
    if (failure.code() == errc::no_device) return bench::exit_no_gpu;
    return failure.code() == errc::invalid_argument ? bench::exit_bad_usage : EXIT_FAILURE;
  } catch (const std::exception& failure) {
    std::cerr << "xferkit-workload-bench: " << failure.what() << '\n';
    return EXIT_FAILURE;
  }
}
