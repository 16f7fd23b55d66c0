// Whether the time that `tune` reports is the time that `run` then takes, in several kinds of loop.

#include <sys/mman.h>

#include <chrono>
#include <cmath>
#include <thread>

#include "cycling_data.hpp"
#include "experiment.hpp"
#include "util/statistics.hpp"

namespace xferkit::targets {
namespace {

struct loop {
  const char* name;
  void (*step)(const map_buffers&);  ///< What the loop does before each run, if anything.
  bool allocates_output;
};

void pause(const map_buffers& /*data*/) {
  std::this_thread::sleep_for(std::chrono::milliseconds(3));
}

#ifdef _OPENMP
void compute_input(const map_buffers& data) {
#pragma omp parallel for
  for (std::size_t i = 0; i < data.count; ++i)
    data.x[i] = 0.5F * data.x[i] + static_cast<float>(i % 1000);
}
#endif

/// As `malloc` gives a large block.
std::shared_ptr<float> untouched_floats(std::size_t count) {
  const std::size_t bytes = count * sizeof(float);
  void* pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<float*>(pages), [bytes](float* data) { ::munmap(data, bytes); }};
}

figures measure_promise(const loop& kind, std::size_t bytes, const setup& chosen,
                        scoreboard& board) {
  constexpr int tunings = 3;
  constexpr int runs = 31;
  map_buffers data = next_buffers(bytes);
  std::shared_ptr<float> output;
  const auto begin_iteration = [&] {
    if (kind.allocates_output) data.y = (output = untouched_floats(data.count)).get();
    if (kind.step != nullptr) kind.step(data);
  };
  tune_options options;
  if (kind.step != nullptr) options.between_runs = [&] { kind.step(data); };

  std::vector<double> promised;
  std::vector<double> taken;
  std::vector<double> ratios;
  while (ratios.size() < tunings) {
    context owner = chosen.open();
    begin_iteration();
    promised.push_back(owner.tune(data.job(), options).best().median_seconds);
    std::vector<double> seconds(runs);
    for (double& each : seconds) {
      begin_iteration();
      const any_job work = data.job();
      each = seconds_of([&] { owner.run(work); });
    }
    plain_map(bytes).require_same(data);
    taken.push_back(detail::median(seconds));
    ratios.push_back(promised.back() / taken.back());
  }
  const double error_percent = 100 * (detail::median(ratios) - 1);
  board.add({"promised time: error", claim::bound::at_most, 15, "%"}, std::abs(error_percent),
            std::string(kind.name) + ", " + detail::readable_size(bytes));
  return {detail::median(taken),
          {{"promised_us", detail::median(promised) * 1e6}, {"error_percent", error_percent}}};
}

}  // namespace

std::vector<experiment> promise_experiments(const setup& chosen) {
  if (chosen.on_host) return {};
  std::vector<loop> loops{
      {"tight", nullptr, false}, {"pause", pause, false}, {"new_output", nullptr, true}};
#ifdef _OPENMP
  loops.push_back({"openmp", compute_input, false});
#endif
  std::vector<experiment> all;
  for (const loop& kind : loops) {
    for (const std::size_t bytes : {4 * detail::kib, 1 * detail::mib, 16 * detail::mib}) {
      if (kind.allocates_output && bytes < detail::mib) continue;  // A heap reuses small blocks.
      all.push_back({std::string("promise/") + kind.name + "/" + detail::exact_size(bytes),
                     [=](const setup& given, scoreboard& board) {
                       return measure_promise(kind, bytes, given, board);
                     }});
    }
  }
  return all;
}

}  // namespace xferkit::targets
