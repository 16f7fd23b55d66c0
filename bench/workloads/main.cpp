// Runs each workload through xferkit and through plain CUDA, in one process and on the same data.

#include <xferkit/error.hpp>

#include <benchmark/benchmark.h>

#include <cmath>
#include <cstdlib>
#include <iostream>

#include "contest.hpp"
#include "job/text.hpp"
#include "job/units.hpp"
#include "summary.hpp"
#include "workloads/catalogue.hpp"

namespace xferkit::bench {
namespace {

constexpr int exit_bad_usage = 2;
constexpr int exit_no_gpu = 77;

struct flags {
  std::vector<std::size_t> sizes{detail::mib, 256 * detail::mib};
  time_limits limits;
};

void print_help() {
  std::cout << "xferkit-workload-bench\n"
               "          [--sizes=<size>,...]        the main input's bytes (1MiB,256MiB)\n"
               "          [--sample_time=<seconds>]   sampling for each variant (0.05)\n"
               "          [--tune_budget=<seconds>]   for each tuning (1)\n"
               "Names are WORKLOAD/SIZE/MEMORY/VARIANT. These flags work too:\n";
  benchmark::PrintDefaultHelp();
}

double parse_seconds(const std::string& text) {
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (*end == '\0' && std::isfinite(seconds) && seconds > 0) return seconds;
  throw error(errc::invalid_argument, detail::quote(text) + " is not a number of seconds above 0");
}

flags parse_flags(const std::vector<std::string>& arguments) {
  flags parsed;
  for (const std::string& argument : arguments) {
    const std::size_t value_start = argument.find('=') + 1;
    const std::string name = argument.substr(0, value_start);
    const std::string value = argument.substr(value_start);
    if (name == "--sizes=") {
      parsed.sizes.clear();
      for (const auto size : detail::split(value, ',')) {
        parsed.sizes.push_back(detail::parse_size(size));
      }
    } else if (name == "--sample_time=") {
      parsed.limits.sampling_seconds = parse_seconds(value);
    } else if (name == "--tune_budget=") {
      parsed.limits.tuning_seconds = parse_seconds(value);
    } else {
      throw error(errc::invalid_argument,
                  "unknown argument " + detail::quote(argument) + "; see --help");
    }
  }
  return parsed;
}

class session {
 public:
  explicit session(const flags& chosen) : contest_(chosen.limits) {
    for (const workloads::recipe& recipe : workloads::catalogue()) {
      for (const std::size_t size : chosen.sizes) {
        scenarios_.push_back({recipe, size, memory_kind::pageable});
        scenarios_.push_back({recipe, size, memory_kind::pinned});
      }
    }
    for (const scenario& where : scenarios_) {
      for (const variant& way : all_variants()) {
        if (way.settings == nullptr || has_baselines(where.recipe.name)) enter(where, way);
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
  void enter(const scenario& where, const variant& way) {
    const std::string name = detail::join({where.recipe.name, detail::exact_size(where.bytes),
                                           std::string(to_string(where.memory)), way.name},
                                          "/");
    const auto body = [this, &where, &way](benchmark::State& state) { measure(state, where, way); };
    // Google Benchmark would report the mean of many iterations. Here one holds all the samples.
    benchmark::RegisterBenchmark(name.c_str(), body)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }

  void measure(benchmark::State& state, const scenario& where, const variant& way) {
    while (state.KeepRunning()) {
      try {
        const measurement result = contest_.measure(where, way);
        state.SetIterationTime(result.median_seconds);
        state.SetLabel(result.label);
        state.SetBytesProcessed(static_cast<std::int64_t>(where.bytes));
        state.counters["least_us"] = result.least_seconds * 1e6;
        state.counters["samples"] = static_cast<double>(result.samples);
        summary_.add(where, way, result);
      } catch (const std::exception& failure) {
        failed_ = true;
        state.SkipWithError(failure.what());
      }
    }
  }

  contest contest_;
  std::vector<scenario> scenarios_;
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
