#include <xferkit/context.hpp>

#include <algorithm>
#include <iostream>
#include <limits>
#include <memory>

#include "bench/runner.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/values.hpp"
#include "device/cuda/cuda_check.hpp"
#include "platform/host_limits.hpp"
#include "util/arithmetic.hpp"
#include "util/process.hpp"
#include "util/units.hpp"

namespace xferkit::cli {
namespace {

constexpr std::string_view bench_footer =
    "Names are GROUP/METHOD/SIZE. The groups are up, down, duplex, up_2d, down_2d, allocate and "
    "host_copy.";

/// The benchmarks hold up to three blocks of host memory at once.
std::size_t largest_that_fits() {
  return detail::usable_memory() / 4;
}

std::size_t parse_largest_size(const std::string& text) {
  const std::size_t bytes = detail::parse_size(text);
  if (bytes < sizeof(microbench::word)) {
    throw error(errc::invalid_argument, detail::quote(text) + " is less than 4 bytes");
  }
  if (bytes > largest_that_fits()) {
    throw error(errc::out_of_memory,
                detail::quote(text) + " is more than a quarter of this machine's memory");
  }
  return detail::round_down(bytes, sizeof(microbench::word));
}

/// Google Benchmark would answer a value that it does not know with its help, and exit status 0.
void require_one_of(const std::string& text, const std::string& choices) {
  const auto known = detail::split(choices, '|');
  if (std::find(known.begin(), known.end(), text) != known.end()) return;
  throw error(errc::invalid_argument, detail::quote(text) + " is not one of " + choices);
}

void require_repetitions(const std::string& text) {
  if (parse_positive_count(text) <= std::size_t{std::numeric_limits<int>::max()}) return;
  throw error(errc::invalid_argument, detail::quote(text) + " is too many");
}

class benchmarking {
 public:
  std::vector<option> options() {
    using text = const std::string&;
    return {
        {"--device", "N|host", "CUDA's number for a GPU, or host for the host copies alone",
         [this](text device) {
           context_options_.device = parse_gpu_or_host(device);
           host_only_ = !context_options_.device;
         }},
        {"--max-size", "S", "The largest transfer (default: 1GiB)",
         [this](text size) { largest_ = parse_largest_size(size); }},
        output_.json_option(),
        passed_on("filter", "REGEX", "Run only the names that match; with a leading -, the others"),
        {"--benchmark_list_tests", "", "Name the benchmarks, one a line",
         [this](text) {
           list_ = true;
           flags_.emplace_back("--benchmark_list_tests=true");
         }},
        {"--benchmark_min_time", "SECONDS", "How long to sample each figure (default: 0.015)",
         [this](std::string_view seconds) {
           if (seconds.size() > 1 && seconds.back() == 's') seconds.remove_suffix(1);
           sampling_seconds_ = parse_positive_number(seconds);
         }},
        passed_on("repetitions", "N", "Repeat each benchmark, and add statistics",
                  require_repetitions),
        passed_on("enable_random_interleaving", "", "Shuffle the repetitions"),
        passed_on("report_aggregates_only", "", "Report only the statistics"),
        passed_on("display_aggregates_only", "", "The same, except in --benchmark_out"),
        passed_on("format", "console|json|csv", "The format of standard output",
                  [this](text format) { for_programs_ = format != "console"; }),
        passed_on("out", "FILE", "Also write the results to this file", require_writable),
        passed_on("out_format", "json|console|csv", "The format of that file"),
        passed_on("color", "auto|true|false", "Colour the table"),
        passed_on("counters_tabular", "", "Give each counter a column"),
        passed_on("time_unit", "us|ns|ms|s", "The unit of times"),
        passed_on("context", "KEY=VALUE,...", "Add to the results' context"),
    };
  }

  exit_status run() {
    if (list_ && output_.wants_json()) {
      throw error(errc::invalid_argument,
                  "--benchmark_list_tests runs nothing, so it has no results for --json");
    }
    const microbench::scope given{largest_, detail::usable_threads(), open_gpu()};
    const auto outcome = microbench::run_cases(given, sampling_seconds_, flags_, output_.text());
    if (outcome.selected == 0) {
      throw error(errc::invalid_argument, "no benchmark is selected; see --benchmark_list_tests");
    }
    microbench::print_leads(for_programs_ ? std::cerr : output_.text(),
                            microbench::find_leads(outcome.timings));
    output_.text().flush();
    for (const std::string& failure : outcome.failures) std::cerr << "xferkit: " << failure << '\n';
    output_.write_json(outcome.json);
    return outcome.failures.empty() ? exit_status::fine : exit_status::check_failed;
  }

 private:
  /// One of Google Benchmark's flags. A `value` with bars in it lists the choices.
  option passed_on(const std::string& name, const std::string& value, const std::string& help,
                   std::function<void(const std::string&)> inspect = nullptr) {
    const std::string flag = "--benchmark_" + name;
    return {flag, value, help,
            [this, flag, value, inspect = std::move(inspect)](const std::string& text) {
              if (value.find('|') != std::string::npos) require_one_of(text, value);
              if (inspect) inspect(text);
              flags_.push_back(flag + "=" + (value.empty() ? "true" : text));
            }};
  }

  /// Makes the GPU the current device.
  [[nodiscard]] std::optional<device_info> open_gpu() const {
    if (host_only_) return std::nullopt;
    try {
      device_info found = context(context_options_).device();
      detail::check_cuda(cudaSetDevice(found.ordinal), "cudaSetDevice");
      return found;
    } catch (const error& failure) {
      if (failure.code() != errc::no_device || context_options_.device) throw;
      if (list_) return any_gpu();
      throw error(errc::no_device,
                  failure.cause() + "; with --device host, the host copies run without one");
    }
  }

  static device_info any_gpu() {
    device_info capable;
    capable.budgets.managed =
        detail::environment_size("XFERKIT_MANAGED_LIMIT").value_or(detail::too_large);
    return capable;
  }

  output output_;
  context_options context_options_;
  std::vector<std::string> flags_{"--benchmark_time_unit=us"};
  std::size_t largest_ = std::min(detail::gib, detail::floor_power_of_two(largest_that_fits()));
  double sampling_seconds_ = 0.015;
  bool host_only_ = false;
  bool list_ = false;
  bool for_programs_ = false;
};

}  // namespace

command bench_command() {
  const auto state = std::make_shared<benchmarking>();
  return {"bench", "Measure transfers, allocations and host copies on this machine",
          std::string(bench_footer), state->options(), [state] { return state->run(); }};
}

}  // namespace xferkit::cli
