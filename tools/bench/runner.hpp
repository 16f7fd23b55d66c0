#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "bench/cases.hpp"
#include "bench/crossovers.hpp"

namespace xferkit::microbench {

struct run_outcome {
  std::size_t selected = 0;
  std::vector<timing> timings;  ///< Of the cases that the summary compares.
  std::vector<std::string> failures;
  std::string json;  ///< In Google Benchmark's format.
};

/// Runs the cases that Google Benchmark's `flags` select, and has it report them on `text`.
/// That library's state is global, so call this once.
[[nodiscard]] run_outcome run_cases(const scope& given, double sampling_seconds,
                                    std::vector<std::string> flags, std::ostream& text);

}  // namespace xferkit::microbench
