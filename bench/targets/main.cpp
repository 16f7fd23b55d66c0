// Measures the library's claims that are not about one workload, each beside its baseline.

#include <xferkit/error.hpp>

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "experiment.hpp"
#include "util/text.hpp"

namespace xferkit::targets {
namespace {

constexpr int exit_bad_usage = 2;
constexpr int exit_no_gpu = 77;

void print_help() {
  std::cout
      << "xferkit-target-bench\n"
         "          [--huge_size=<size>]         the job over the device budget (8GiB)\n"
         "          [--search_sizes=<size>,...]  for search/ (64KiB,4MiB,256MiB)\n"
         "          [--online_sizes=<size>,...]  for online/ (64KiB,4MiB,64MiB)\n"
         "          [--soak_runs=<count>]        (100000)\n"
         "          [--host_device]              try the program without a GPU, at small sizes\n"
         "Names start with copy, tiny, huge, cycling, async, guest, pin, idle, soak, views,\n"
         "promise, online, search or bindings.\n"
         "These flags work too:\n";
  benchmark::PrintDefaultHelp();
}

setup small_host_setup() {
  setup small;
  small.on_host = true;
  small.large_bytes = 2 * detail::mib;
  small.huge_bytes = 16 * detail::mib;
  small.search_sizes = small.online_sizes = {16 * detail::kib};
  small.online_searches = 1;
  small.soak_runs = 1000;
  return small;
}

std::size_t above_zero(std::size_t value) {
  if (value == 0) throw error(errc::invalid_argument, "sizes and counts must be at least 1");
  return value;
}

std::vector<std::size_t> parse_size_list(std::string_view text) {
  std::vector<std::size_t> sizes;
  for (const auto part : detail::split(text, ',')) {
    sizes.push_back(above_zero(detail::parse_size(part)));
  }
  return sizes;
}

bool contains(const std::vector<std::string>& arguments, std::string_view wanted) {
  return std::find(arguments.begin(), arguments.end(), wanted) != arguments.end();
}

setup parse_flags(const std::vector<std::string>& arguments) {
  setup chosen = contains(arguments, "--host_device") ? small_host_setup() : setup{};
  for (const std::string& argument : arguments) {
    const std::size_t value_start = argument.find('=') + 1;
    const std::string name = argument.substr(0, value_start);
    const std::string value = argument.substr(value_start);
    if (name == "--huge_size=") {
      chosen.huge_bytes = above_zero(detail::parse_size(value));
    } else if (name == "--search_sizes=") {
      chosen.search_sizes = parse_size_list(value);
    } else if (name == "--online_sizes=") {
      chosen.online_sizes = parse_size_list(value);
    } else if (name == "--soak_runs=") {
      chosen.soak_runs = above_zero(detail::parse_count(value));
    } else if (argument != "--host_device") {
      throw error(errc::invalid_argument,
                  "unknown argument " + detail::quote(argument) + "; see --help");
    }
  }
  return chosen;
}

class laboratory {
 public:
  explicit laboratory(setup chosen) : setup_(std::move(chosen)), device_(setup_.open().device()) {
    std::vector lists{copy_experiments,         run_experiments,     cycling_experiments,
                      asynchronous_experiments, guest_experiments,   view_experiments,
                      footprint_experiments,    promise_experiments, search_experiments};
#ifdef XFERKIT_HAS_BINDINGS
    lists.push_back(binding_experiments);
#endif
    for (const auto list : lists) {
      for (const experiment& each : list(setup_)) {
        const auto body = [this, each](benchmark::State& state) { measure(state, each); };
        // One iteration holds all the interleaved samples, of xferkit and of its baseline.
        benchmark::RegisterBenchmark(each.name.c_str(), body)
            ->Iterations(1)
            ->UseManualTime()
            ->Unit(benchmark::kMicrosecond);
      }
    }
  }

  int run(std::ostream& table) {
    const std::string where =
        setup_.on_host ? "the host device, whose timings say nothing about a GPU" : device_.name;
    benchmark::AddCustomContext("device", where);
    benchmark::AddCustomContext("usable_threads", std::to_string(device_.threads));
    const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
    benchmark::Shutdown();
    if (measured_) table << "\nWith " << device_.threads << " threads, on " << where << '\n';
    board_.print(table, !setup_.on_host);
    for (const std::string& failure : failures_) table << "FAILED " << failure << '\n';
    if (matched == 0) return exit_bad_usage;
    return failures_.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
  }

 private:
  void measure(benchmark::State& state, const experiment& chosen) {
    measured_ = true;
    while (state.KeepRunning()) {
      try {
        const figures found = chosen.run(setup_, board_);
        state.SetIterationTime(found.seconds);
        state.SetLabel(found.label);
        for (const auto& [name, value] : found.counters) state.counters[name] = value;
      } catch (const std::exception& failure) {
        failures_.push_back(chosen.name + ": " + failure.what());
        state.SkipWithError(failure.what());
      }
    }
  }

  setup setup_;
  device_info device_;
  scoreboard board_;
  std::vector<std::string> failures_;
  bool measured_ = false;
};

}  // namespace
}  // namespace xferkit::targets

int main(int argc, char** argv) {
  using namespace xferkit;
  const std::vector<std::string> given(argv, argv + argc);
  const bool for_programs = targets::contains(given, "--benchmark_format=json") ||
                            targets::contains(given, "--benchmark_format=csv");
  benchmark::Initialize(&argc, argv, targets::print_help);
  try {
    return targets::laboratory(targets::parse_flags({argv + 1, argv + argc}))
        .run(for_programs ? std::cerr : std::cout);
  } catch (const error& failure) {
    std::cerr << "xferkit-target-bench: " << failure.what() << '\n';
    if (failure.code() == errc::no_device) return targets::exit_no_gpu;
    return failure.code() == errc::invalid_argument ? targets::exit_bad_usage : EXIT_FAILURE;
  } catch (const std::exception& failure) {
    std::cerr << "xferkit-target-bench: " << failure.what() << '\n';
    return EXIT_FAILURE;
  }
}
