// Measures the library's claims that are not about one workload, each beside its baseline.

#include <xferkit/error.hpp>

#include <ostream>

#include "cli/values.hpp"
#include "experiment.hpp"

namespace xferkit::targets {
namespace {

/// The options are accepted in this order, so the others override the sizes of `--host_device`.
std::vector<cli::option> options_for(setup& chosen) {
  using text = const std::string&;
  return {
      {"--host_device", "", "Try the program without a GPU, at small sizes",
       [&](text) {
         chosen.on_host = true;
         chosen.large_bytes = 2 * detail::mib;
         chosen.huge_bytes = 16 * detail::mib;
         chosen.search_sizes = chosen.online_sizes = {16 * detail::kib};
         chosen.online_searches = 1;
         chosen.soak_runs = 1000;
       }},
      {"--huge_size", "S", "The job over the device budget (default: 8GiB)",
       [&](text size) {
         chosen.huge_bytes = detail::parse_size(size);
         if (chosen.huge_bytes == 0) throw error(errc::invalid_argument, "it must be at least 1");
       }},
      {"--search_sizes", "S,...", "For search/ (default: 64KiB,4MiB,256MiB)",
       [&](text sizes) { chosen.search_sizes = cli::parse_sizes(sizes); }},
      {"--online_sizes", "S,...", "For online/ (default: 64KiB,4MiB,64MiB)",
       [&](text sizes) { chosen.online_sizes = cli::parse_sizes(sizes); }},
      {"--layouts", "N", "How many random layouts layouts/ copies (default: 200)",
       [&](text count) {
         chosen.layouts = static_cast<unsigned>(cli::parse_positive_count(count));
       }},
      {"--first_seed", "N", "The seed of the first of them (default: 1)",
       [&](text seed) { chosen.first_seed = static_cast<unsigned>(detail::parse_count(seed)); }},
      {"--soak_runs", "N", "For soak (default: 100000)",
       [&](text count) { chosen.soak_runs = cli::parse_positive_count(count); }},
  };
}

std::vector<harness::bench_case> all_cases(const setup& chosen, scoreboard& board) {
  std::vector lists{copy_experiments,         run_experiments,         cycling_experiments,
                    asynchronous_experiments, guest_experiments,       view_experiments,
                    layout_experiments,       single_copy_experiments, footprint_experiments,
                    promise_experiments,      search_experiments,      step_experiments,
                    untuned_experiments};
#ifdef XFERKIT_HAS_BINDINGS
  lists.push_back(binding_experiments);
#endif
  std::vector<harness::bench_case> cases;
  for (const auto list : lists) {
    for (const experiment& each : list(chosen)) {
      cases.push_back({each.name, [each, &chosen, &board] { return each.run(chosen, board); }});
    }
  }
  return cases;
}

cli::exit_status run_cases(const setup& chosen, harness::session& session) {
  const device_info device = chosen.open().device();
  const std::string where =
      chosen.on_host ? "the host device, whose timings say nothing about a GPU" : device.name;
  const std::string threads = std::to_string(device.threads);
  scoreboard board;
  return session.run(all_cases(chosen, board), {{"gpu", where}, {"usable_threads", threads}},
                     [&](std::ostream& stream) {
                       stream << "\nWith " << threads << " threads, on " << where << '\n';
                       board.print(stream, !chosen.on_host);
                     });
}

}  // namespace
}  // namespace xferkit::targets

int main(int argc, char** argv) {
  using namespace xferkit;
  harness::session session;
  targets::setup chosen;
  const cli::command program{"xferkit-target-bench",
                             "Says whether the library meets its targets, each beside a baseline.",
                             "", session.options(targets::options_for(chosen)),
                             [&] { return targets::run_cases(chosen, session); }};
  return static_cast<int>(cli::run_program(program, argc, argv));
}
