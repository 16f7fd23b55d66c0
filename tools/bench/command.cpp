#include <xferkit/context.hpp>

#include <algorithm>
#include <memory>

#include "bench/cases.hpp"
#include "bench/crossovers.hpp"
#include "cli/commands.hpp"
#include "cli/values.hpp"
#include "device/cuda/cuda_check.hpp"
#include "harness/session.hpp"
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

class benchmarking {
 public:
  std::vector<option> options() {
    using text = const std::string&;
    return session_.options({
        {"--device", "N|host", "CUDA's number for a GPU, or host for the host copies alone",
         [this](text device) {
           context_options_.device = parse_gpu_or_host(device);
           host_only_ = !context_options_.device;
         }},
        {"--max-size", "S", "The largest transfer (default: 1GiB)",
         [this](text size) { largest_ = parse_largest_size(size); }},
        {"--benchmark_min_time", "SECONDS", "How long to sample each figure (default: 0.015)",
         [this](std::string_view seconds) {
           if (seconds.size() > 1 && seconds.back() == 's') seconds.remove_suffix(1);
           sampling_seconds_ = parse_positive_number(seconds);
         }},
    });
  }

  exit_status run() {
    const microbench::scope given{largest_, detail::usable_threads(), open_gpu()};
    microbench::workbench bench(sampling_seconds_);
    std::vector<microbench::timing> compared;
    std::vector<harness::bench_case> cases;
    for (const microbench::bench_case& each : microbench::all_cases(given)) {
      const auto measure = [each, &bench, &compared]() -> harness::figures {
        const microbench::reading found = each.run(bench);
        if (each.compared_at) {
          compared.push_back({each.group, each.method, *each.compared_at, found.seconds});
        }
        return {found.seconds, found.counters, {}, found.bytes};
      };
      cases.push_back({each.name(), measure});
    }
    std::map<std::string, std::string> about;
    if (given.gpu) about["gpu"] = given.gpu->name;
    return session_.run(cases, about, [&](std::ostream& stream) {
      microbench::print_leads(stream, microbench::find_leads(compared));
    });
  }

 private:
  /// Makes the GPU the current device.
  [[nodiscard]] std::optional<device_info> open_gpu() const {
    if (host_only_) return std::nullopt;
    try {
      device_info found = context(context_options_).device();
      detail::check_cuda(cudaSetDevice(found.ordinal), "cudaSetDevice");
      return found;
    } catch (const error& failure) {
      if (failure.code() != errc::no_device || context_options_.device) throw;
      if (session_.only_lists()) return any_gpu();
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

  harness::session session_;
  context_options context_options_;
  std::size_t largest_ = std::min(detail::gib, detail::floor_power_of_two(largest_that_fits()));
  double sampling_seconds_ = 0.015;
  bool host_only_ = false;
};

}  // namespace

command bench_command() {
  const auto state = std::make_shared<benchmarking>();
  return {"bench", "Measure transfers, allocations and host copies on this machine",
          std::string(bench_footer), state->options(), [state] { return state->run(); }};
}

}  // namespace xferkit::cli
