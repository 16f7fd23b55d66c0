#pragma once

#include <benchmark/benchmark.h>

#include <vector>

namespace xferkit::harness {

// Google Benchmark has deprecated the class, and still offers the format.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/// Google Benchmark takes the columns from the first runs that it is given, and aborts at a counter
/// that those lack. So this gives it all runs at once, at the end.
class csv_reporter final : public benchmark::CSVReporter {
 public:
  void ReportRuns(const std::vector<Run>& runs) override {
    runs_.insert(runs_.end(), runs.begin(), runs.end());
  }
  void Finalize() override { CSVReporter::ReportRuns(runs_); }

 private:
  std::vector<Run> runs_;
};

#pragma GCC diagnostic pop

}  // namespace xferkit::harness
