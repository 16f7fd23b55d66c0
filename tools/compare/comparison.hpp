#pragma once

#include <xferkit/results.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compare/judge.hpp"

namespace xferkit::compare {

struct rules {
  double threshold = default_threshold;
  bool share_of_floor = false;  ///< Judge each time over its own file's floor.
  bool strict = false;          ///< `unclear` fails too.
};

/// A job's reports in one file: one for each run. They point into the file's `results`.
using job_runs = std::vector<const report*>;

struct job_comparison {
  job_runs before;
  job_runs after;
  compare::verdict verdict = verdict::unclear;
  std::optional<judgement> times;  ///< If both sides have one.
  std::string reason;              ///< For `unclear`, also what to do next.
  bool fails = false;

  /// The new side's first report, or else the old side's.
  [[nodiscard]] const report& subject() const { return *(after.empty() ? before : after).front(); }
};

struct difference {
  std::string what;
  std::string before;
  std::string after;
};

struct comparison {
  compare::rules rules;
  std::vector<job_comparison> jobs;  ///< The old file's in its order, then the added ones.
  std::vector<difference> digests;
  std::vector<difference> environment;
  std::vector<std::string> notes;
  /// Why the two files say nothing about each other; empty if they do.
  std::string obstacle;

  [[nodiscard]] bool passed() const;
};

/// The result refers to both arguments.
[[nodiscard]] comparison compare_results(const results& before, const results& after,
                                         const rules& chosen);

[[nodiscard]] std::string_view to_string(verdict value) noexcept;

[[nodiscard]] std::string as_text(const comparison& found);
[[nodiscard]] std::string as_markdown(const comparison& found);
[[nodiscard]] std::string as_junit(const comparison& found);
[[nodiscard]] std::string as_json(const comparison& found);

}  // namespace xferkit::compare
