#include "bench/runner.hpp"

#include <xferkit/error.hpp>
#include <xferkit/version.hpp>

#include <benchmark/benchmark.h>

#include <algorithm>
#include <memory>
#include <sstream>
#include <utility>

#include "bench/csv_reporter.hpp"
#include "util/text.hpp"

namespace xferkit::microbench {
namespace {

/// Shows results as the flags ask, and keeps them as JSON too.
class recording_reporter final : public benchmark::BenchmarkReporter {
 public:
  recording_reporter(std::unique_ptr<BenchmarkReporter> shown, std::ostream& text)
      : shown_(std::move(shown)) {
    SetOutputStream(&text);
    shown_->SetOutputStream(&text);
    recorded_.SetOutputStream(&json_);
  }

  bool ReportContext(const Context& context) override {
    return recorded_.ReportContext(context) && shown_->ReportContext(context);
  }
  void ReportRuns(const std::vector<Run>& runs) override {
    recorded_.ReportRuns(runs);
    shown_->ReportRuns(runs);
  }
  void Finalize() override {
    recorded_.Finalize();
    shown_->Finalize();
  }

  [[nodiscard]] std::string json() const { return json_.str(); }

 private:
  std::unique_ptr<BenchmarkReporter> shown_;
  std::ostringstream json_;
  benchmark::JSONReporter recorded_;
};

/// Google Benchmark keeps the first pointer, so `flags` must outlive its use.
void hand_over(std::vector<std::string>& flags) {
  flags.insert(flags.begin(), "xferkit");
  std::vector<char*> words;
  words.reserve(flags.size() + 1);
  for (std::string& flag : flags) words.push_back(flag.data());
  int count = static_cast<int>(words.size());
  words.push_back(nullptr);
  benchmark::Initialize(&count, words.data());
  if (count > 1) throw error(errc::invalid_argument, "cannot use " + detail::quote(words[1]));
}

void measure_case(benchmark::State& state, const bench_case& chosen, workbench& bench,
                  run_outcome& outcome) {
  while (state.KeepRunning()) {
    try {
      const reading found = chosen.run(bench);
      state.SetIterationTime(found.seconds);
      state.SetBytesProcessed(static_cast<std::int64_t>(found.bytes));
      for (const auto& [name, value] : found.counters) state.counters[name] = value;
      if (chosen.compared_at) {
        outcome.timings.push_back(
            {chosen.group, chosen.method, *chosen.compared_at, found.seconds});
      }
    } catch (const std::exception& failure) {
      outcome.failures.push_back(chosen.name() + ": " + failure.what());
      state.SkipWithError(failure.what());
    }
  }
}

}  // namespace

run_outcome run_cases(const scope& given, double sampling_seconds, std::vector<std::string> flags,
                      std::ostream& text) {
  hand_over(flags);
  benchmark::AddCustomContext("xferkit", XFERKIT_VERSION_STRING);
  if (given.gpu) benchmark::AddCustomContext("gpu", given.gpu->name);

  run_outcome outcome;
  workbench bench(sampling_seconds);
  const std::vector<bench_case> cases = all_cases(given);
  for (const bench_case& each : cases) {
    const auto body = [&](benchmark::State& state) { measure_case(state, each, bench, outcome); };
    // Google Benchmark would report the mean of many iterations. Here one holds all the samples.
    benchmark::RegisterBenchmark(each.name().c_str(), body)->Iterations(1)->UseManualTime();
  }

  const auto has_flag = [&](std::string_view start) {
    return std::any_of(flags.begin(), flags.end(),
                       [&](const std::string& flag) { return flag.rfind(start, 0) == 0; });
  };
  std::unique_ptr<benchmark::BenchmarkReporter> shown(benchmark::CreateDefaultDisplayReporter());
  if (has_flag("--benchmark_format=csv")) shown = std::make_unique<csv_reporter>();
  recording_reporter reporter(std::move(shown), text);
  csv_reporter csv_file;
  const bool saves_csv = has_flag("--benchmark_out=") && has_flag("--benchmark_out_format=csv");
  outcome.selected = benchmark::RunSpecifiedBenchmarks(&reporter, saves_csv ? &csv_file : nullptr);
  benchmark::ClearRegisteredBenchmarks();
  benchmark::Shutdown();
  outcome.json = reporter.json();
  return outcome;
}

}  // namespace xferkit::microbench
