#pragma once

// What the HTML page and the Markdown report both say.

#include <xferkit/results.hpp>

#include <string>
#include <utility>
#include <vector>

#include "report/markup.hpp"

namespace xferkit::render {

/// A file's results, under the name that a reader knows it by.
struct source {
  std::string name;
  results content;
};

/// Every report, in order. They point into `sources`.
[[nodiscard]] std::vector<const report*> reports_of(const std::vector<source>& sources);

/// One file with all the reports. Where environments differ, a field lists each value.
[[nodiscard]] results merged(const std::vector<source>& sources);

/// One job on one device at two or more sizes, smallest first. Of repeated runs it has the last.
using size_series = std::vector<const report*>;
[[nodiscard]] std::vector<size_series> size_series_of(const std::vector<const report*>& reports);
[[nodiscard]] std::string series_title(const size_series& series);

/// The sizes between which the winning policy changes, as a sentence each.
[[nodiscard]] std::vector<std::string> crossovers_of(const size_series& series);

/// The best timed plan of each policy, and each contender, from best to worst.
[[nodiscard]] std::vector<const candidate*> leaders_of(const report& value);

/// Labels and figures, such as the speed-up. What is unknown is left out.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> key_figures(const report& value);

/// Labels and texts: wrong results, the verdict, advice and notes.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> findings_of(const report& value);

/// `±4.2%`, or nothing for a single sample.
[[nodiscard]] std::string spread_text(const candidate& entry);

[[nodiscard]] table overview_table(const std::vector<const report*>& reports);
[[nodiscard]] table candidates_table(const report& value);
/// A column for each environment that is unlike the others.
[[nodiscard]] table environment_table(const std::vector<source>& sources);

[[nodiscard]] bool has_host_timings(const std::vector<const report*>& reports);
inline constexpr const char* host_timings_warning =
    "Timings marked \"host device\" come from a simulation made of CPU memory and threads. They "
    "say "
    "nothing about a GPU.";

[[nodiscard]] std::string as_html(const std::vector<source>& sources);
[[nodiscard]] std::string as_markdown(const std::vector<source>& sources);
/// The winners' timelines in Chrome's trace event format.
[[nodiscard]] std::string as_trace(const std::vector<source>& sources);

}  // namespace xferkit::render
