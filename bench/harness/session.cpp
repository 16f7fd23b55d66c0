#include "harness/session.hpp"

#include <xferkit/error.hpp>
#include <xferkit/version.hpp>

#include <benchmark/benchmark.h>
#include <regex.h>

#include <algorithm>
#include <iostream>
#include <limits>
#include <memory>
#include <sstream>
#include <utility>

#include "cli/values.hpp"
#include "harness/csv_reporter.hpp"
#include "util/text.hpp"

namespace xferkit::harness {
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

/// Google Benchmark would answer a value that it does not know with its help, and exit status 0.
void require_one_of(const std::string& text, const std::string& choices) {
  const auto known = detail::split(choices, '|');
  if (std::find(known.begin(), known.end(), text) != known.end()) return;
  throw error(errc::invalid_argument, detail::quote(text) + " is not one of " + choices);
}

void require_repetitions(const std::string& text) {
  if (cli::parse_positive_count(text) <= std::size_t{std::numeric_limits<int>::max()}) return;
  throw error(errc::invalid_argument, detail::quote(text) + " is too many");
}

void measure(benchmark::State& state, const bench_case& chosen,
             std::vector<std::string>& failures) {
  while (state.KeepRunning()) {
    try {
      const figures found = chosen.run();
      state.SetIterationTime(found.seconds);
      state.SetLabel(found.label);
      if (found.bytes != 0) state.SetBytesProcessed(static_cast<std::int64_t>(found.bytes));
      for (const auto& [name, value] : found.counters) state.counters[name] = value;
    } catch (const not_applicable& reason) {
      state.SkipWithError(reason.what());
    } catch (const std::exception& failure) {
      failures.push_back(chosen.name + ": " + failure.what());
      state.SkipWithError(failure.what());
    }
  }
}

}  // namespace

std::vector<cli::option> session::options(std::vector<cli::option> own) {
  using text = const std::string&;
  const std::vector<cli::option> shared{
      output_.json_option(),
      passed_on("filter", "REGEX", "Run only the names that match; with a leading -, the others",
                [this](text filter) { filter_ = filter; }),
      passed_on("list_tests", "", "Name the benchmarks, one a line",
                [this](text) { only_lists_ = true; }),
      passed_on("repetitions", "N", "Repeat each benchmark, and add statistics",
                require_repetitions),
      passed_on("enable_random_interleaving", "", "Shuffle the repetitions"),
      passed_on("report_aggregates_only", "", "Report only the statistics"),
      passed_on("display_aggregates_only", "", "The same, except in --benchmark_out"),
      passed_on("format", "console|json|csv", "The format of standard output",
                [this](text format) { format_ = format; }),
      passed_on("out", "FILE", "Also write the results to this file",
                [this](text path) {
                  cli::require_writable(path);
                  writes_file_ = true;
                }),
      passed_on("out_format", "json|console|csv", "The format of that file",
                [this](text format) { file_format_ = format; }),
      passed_on("color", "auto|true|false", "Colour the table"),
      passed_on("counters_tabular", "", "Give each counter a column"),
      passed_on("time_unit", "us|ns|ms|s", "The unit of times"),
      passed_on("context", "KEY=VALUE,...", "Add to the results' context"),
  };
  own.insert(own.end(), shared.begin(), shared.end());
  return own;
}

// Google Benchmark does not say what it is going to run, so this follows its rules.
bool session::selects(const std::string& name) const {
  if (filter_.empty() || filter_ == "all") return true;
  const bool negated = filter_.front() == '-';
  regex_t pattern;
  if (regcomp(&pattern, filter_.c_str() + (negated ? 1 : 0), REG_EXTENDED | REG_NOSUB) != 0) {
    return false;
  }
  const std::string full_name = name + "/iterations:1/manual_time";
  const bool matches = regexec(&pattern, full_name.c_str(), 0, nullptr, 0) == 0;
  regfree(&pattern);
  return matches != negated;
}

cli::exit_status session::run(const std::vector<bench_case>& cases,
                              const std::map<std::string, std::string>& context,
                              const std::function<void(std::ostream&)>& conclude) {
  if (only_lists_ && output_.wants_json()) {
    throw error(errc::invalid_argument,
                "--benchmark_list_tests runs nothing, so it has no results for --json");
  }
  hand_over_flags();
  benchmark::AddCustomContext("xferkit", XFERKIT_VERSION_STRING);
  for (const auto& [key, value] : context) benchmark::AddCustomContext(key, value);

  std::vector<std::string> failures;
  for (const bench_case& each : cases) {
    const auto body = [&](benchmark::State& state) { measure(state, each, failures); };
    // Google Benchmark would report the mean of many iterations. Here one holds all the samples.
    benchmark::RegisterBenchmark(each.name.c_str(), body)->Iterations(1)->UseManualTime();
  }

  std::unique_ptr<benchmark::BenchmarkReporter> shown(benchmark::CreateDefaultDisplayReporter());
  if (format_ == "csv") shown = std::make_unique<csv_reporter>();
  recording_reporter reporter(std::move(shown), output_.text());
  csv_reporter csv_file;
  const bool saves_csv = writes_file_ && file_format_ == "csv";
  const std::size_t selected =
      benchmark::RunSpecifiedBenchmarks(&reporter, saves_csv ? &csv_file : nullptr);
  benchmark::ClearRegisteredBenchmarks();
  benchmark::Shutdown();
  if (selected == 0) {
    throw error(errc::invalid_argument, "no benchmark is selected; see --benchmark_list_tests");
  }

  if (!only_lists_) conclude(format_ == "console" ? output_.text() : std::cerr);
  output_.text().flush();
  for (const std::string& failure : failures) std::cerr << "xferkit: " << failure << '\n';
  output_.write_json(reporter.json());
  return failures.empty() ? cli::exit_status::fine : cli::exit_status::check_failed;
}

cli::option session::passed_on(const std::string& name, const std::string& value,
                               const std::string& help,
                               std::function<void(const std::string&)> inspect) {
  const std::string flag = "--benchmark_" + name;
  return {flag, value, help,
          [this, flag, value, inspect = std::move(inspect)](const std::string& text) {
            if (value.find('|') != std::string::npos) require_one_of(text, value);
            if (inspect) inspect(text);
            flags_.push_back(flag + "=" + (value.empty() ? "true" : text));
          }};
}

void session::hand_over_flags() {
  std::vector<char*> words;
  words.reserve(flags_.size() + 1);
  for (std::string& flag : flags_) words.push_back(flag.data());
  int count = static_cast<int>(words.size());
  words.push_back(nullptr);
  benchmark::Initialize(&count, words.data());
  if (count > 1) throw error(errc::invalid_argument, "cannot use " + detail::quote(words[1]));
}

}  // namespace xferkit::harness
