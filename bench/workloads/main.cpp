// Runs each workload through xferkit and through plain CUDA, in one process and on the same data.

#include <xferkit/error.hpp>

#include <algorithm>
#include <deque>
#include <iostream>

#include "cli/values.hpp"
#include "contest.hpp"
#include "harness/session.hpp"
#include "summary.hpp"
#include "util/text.hpp"
#include "util/units.hpp"
#include "workloads/catalogue.hpp"

namespace xferkit::bench {
namespace {

struct choices {
  std::vector<std::size_t> sizes{256 * detail::mib};
  std::vector<memory_kind> memories{memory_kind::pageable};
  std::vector<plan> plans;
  bool quick = false;
  sampling_rules sampling;
};

template <class T>
void add_once(std::vector<T>& list, const T& value) {
  if (std::find(list.begin(), list.end(), value) == list.end()) list.push_back(value);
}

std::vector<cli::option> options_for(choices& chosen) {
  using text = const std::string&;
  sampling_rules& rules = chosen.sampling;
  return {
      {"--sizes", "S,...", "The main input's bytes (default: 256MiB)",
       [&](text list) {
         chosen.sizes.clear();
         for (const std::size_t size : cli::parse_sizes(list)) add_once(chosen.sizes, size);
       }},
      {"--memory", "KIND,...", "pageable, pinned or both (default: pageable)",
       [&](text list) {
         chosen.memories.clear();
         for (const std::string_view kind : detail::split(list, ',')) {
           add_once(chosen.memories,
                    cli::parse_choice(kind, {memory_kind::pageable, memory_kind::pinned}));
         }
       }},
      {"--quick", "", "Only the floor, naive and xferkit", [&](text) { chosen.quick = true; }},
      {"--cold", "", "Flush the CPU's caches before each sample", [&](text) { rules.cold = true; }},
      {"--plan", "TEXT", "Also time this plan; repeatable",
       [&](text named) { add_once(chosen.plans, plan::parse(named)); },
       cli::option::given::repeatedly},
      {"--rounds", "N", "Turns of each variant near the best (default: 7)",
       [&](text count) { rules.rounds = cli::parse_positive_count(count); }},
      {"--sample_time", "SECONDS", "How long to sample each of those (default: 0.05)",
       [&](text seconds) { rules.sampling_seconds = cli::parse_positive_number(seconds); }},
      {"--tune_budget", "SECONDS", "The budget of each tuning (default: none)",
       [&](text seconds) { rules.tuning_seconds = cli::parse_positive_number(seconds); }},
  };
}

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

/// Cases run one at a time. So the first of a scenario measures them all, in turns, and the others
/// report what it left for them.
class tournament {
 public:
  tournament(const choices& chosen, harness::session& session)
      : session_(session),
        contest_(chosen.sampling),
        variants_(variants_with(chosen.plans)),
        summary_(variants_) {
    for (const workloads::recipe& recipe : workloads::catalogue()) {
      for (const std::size_t size : chosen.sizes) {
        for (const memory_kind memory : chosen.memories) {
          add(scenarios_.emplace_back(scenario{recipe, size, memory}), chosen.quick);
        }
      }
    }
  }

  cli::exit_status run() {
    return session_.run(cases_, {{"gpu", contest_.device().name}}, [this](std::ostream& stream) {
      summary_.print(stream, contest_.device());
    });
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
      const bool selected = session_.selects(name);
      if (selected && !contest_.can_run(where.recipe)) {
        std::cerr << "Skipping " << where.recipe.name << ": its library is not installed\n";
        return;
      }
      entry& added = entries_.emplace_back(entry{&where, &way, selected});
      cases_.push_back({name, [this, &added] { return report(added); }});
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

  harness::figures report(entry& wanted) {
    if (wanted.unreported.empty()) measure_scenario_of(wanted);
    const measurement result = std::move(wanted.unreported.front());
    wanted.unreported.pop_front();
    if (result.ruled_out) throw harness::not_applicable(result.failure);
    if (!result.failure.empty()) throw std::runtime_error(result.failure);
    summary_.add(*wanted.where, *wanted.way, result);
    return {result.median_seconds,
            {{"least_us", result.least_seconds * 1e6},
             {"samples", static_cast<double>(result.samples)}},
            result.label,
            wanted.where->bytes};
  }

  harness::session& session_;
  contest contest_;
  std::vector<variant> variants_;
  // Deques, since their elements are pointed to while they grow.
  std::deque<scenario> scenarios_;
  std::deque<entry> entries_;
  summary summary_;
  std::vector<harness::bench_case> cases_;
};

}  // namespace
}  // namespace xferkit::bench

int main(int argc, char** argv) {
  using namespace xferkit;
  harness::session session;
  bench::choices chosen;
  const cli::command program{
      "xferkit-workload-bench",
      "Times the bundled workloads through xferkit and through plain CUDA. Names are "
      "WORKLOAD/SIZE/MEMORY/VARIANT.",
      "", session.options(bench::options_for(chosen)),
      [&] { return bench::tournament(chosen, session).run(); }};
  return static_cast<int>(cli::run_program(program, argc, argv));
}
