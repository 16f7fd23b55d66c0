// A comparison as text, Markdown and JUnit.

#include <fmt/format.h>

#include <map>
#include <utility>

#include "compare/comparison.hpp"
#include "report/markup.hpp"
#include "util/printable.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::compare {
namespace {

using render::table;

std::string percent(double share) {
  return fmt::format("{:.1f}%", 100 * share);
}

/// The old figure, the new one, the change and the noise.
std::vector<std::string> figures_of(const job_comparison& job, const rules& chosen) {
  if (!job.times) return {"", "", "", ""};
  const auto figure = [&](double value) {
    return chosen.share_of_floor ? percent(1 / value) : detail::readable_seconds(value);
  };
  const judgement& times = *job.times;
  return {figure(times.before), figure(times.after),
          (times.change >= 0 ? "+" : "") + percent(times.change), percent(times.noise)};
}

table jobs_table(const comparison& found) {
  constexpr auto right = table::align::right;
  const std::string unit = found.rules.share_of_floor ? " share of floor" : "";
  table rows({{"verdict"},
              {"job"},
              {"old" + unit, right},
              {"new" + unit, right},
              {"time", right},
              {"noise", right}});
  for (const job_comparison& job : found.jobs) {
    std::vector<std::string> cells{std::string(to_string(job.verdict)),
                                   render::job_label(job.subject())};
    for (std::string& figure : figures_of(job, found.rules)) cells.push_back(std::move(figure));
    rows.add(std::move(cells));
  }
  return rows;
}

/// Tables of the digests and environment fields that differ.
std::vector<table> difference_tables(const comparison& found) {
  std::vector<table> tables;
  const auto add = [&](const std::string& title, const std::vector<difference>& differences) {
    if (differences.empty()) return;
    table& rows = tables.emplace_back(std::vector<table::column>{{title}, {"old"}, {"new"}});
    for (const difference& each : differences) rows.add({each.what, each.before, each.after});
  };
  add("outputs that differ", found.digests);
  add("environment", found.environment);
  return tables;
}

std::vector<std::string> remarks_of(const comparison& found) {
  std::vector<std::string> remarks;
  for (const job_comparison& job : found.jobs) {
    if (job.reason.empty()) continue;
    remarks.push_back(fmt::format("{}: {}: {}", to_string(job.verdict),
                                  render::job_label(job.subject()), job.reason));
  }
  remarks.insert(remarks.end(), found.notes.begin(), found.notes.end());
  return remarks;
}

std::string conclusion_of(const comparison& found) {
  if (!found.obstacle.empty()) return "Not compared: " + found.obstacle + ".";
  std::map<verdict, std::size_t> counts;
  for (const job_comparison& job : found.jobs) ++counts[job.verdict];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [reached, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, to_string(reached)));
  }
  return (found.passed() ? "Passed: " : "Failed: ") + detail::join(parts, ", ") +
         ", at a threshold of " + percent(found.rules.threshold) + ".";
}

std::string junit_case(const job_comparison& job, const rules& chosen) {
  std::string message(to_string(job.verdict));
  if (job.times) {
    const std::vector<std::string> figures = figures_of(job, chosen);
    message += ": " + figures[0] + " to " + figures[1] + " (time " + figures[2] + ", noise " +
               figures[3] + ")";
  }
  if (!job.reason.empty()) message += ": " + job.reason;
  message = render::xml_text(message);

  std::string content = "<system-out>" + message + "</system-out>";
  if (job.fails) {
    content = fmt::format(R"(<failure type="{0}" message="{1}">{1}</failure>)",
                          to_string(job.verdict), message);
  } else if (!job.times || job.verdict == verdict::unclear) {
    content = "<skipped message=\"" + message + "\"/>";
  }
  return "    <testcase classname=\"xferkit\" name=\"" +
         render::xml_text(render::job_label(job.subject())) + "\">" + content + "</testcase>\n";
}

}  // namespace

std::string as_text(const comparison& found) {
  constexpr std::size_t columns = 98;
  std::string out = jobs_table(found).text() + '\n';
  for (const table& rows : difference_tables(found)) out += rows.text() + '\n';
  const std::vector<std::string> remarks = remarks_of(found);
  for (const std::string& remark : remarks) out += detail::hanging("- ", remark, columns);
  return out + (remarks.empty() ? "" : "\n") + conclusion_of(found) + '\n';
}

std::string as_markdown(const comparison& found) {
  std::string out = "## xferkit compare\n\n**" + conclusion_of(found) + "**\n\n" +
                    jobs_table(found).markdown() + '\n';
  for (const table& rows : difference_tables(found)) out += rows.markdown() + '\n';
  for (const std::string& remark : remarks_of(found)) {
    out += "- " + render::markdown_text(remark) + '\n';
  }
  return out;
}

std::string as_junit(const comparison& found) {
  std::string cases;
  std::size_t failures = 0;
  std::size_t skipped = 0;
  for (const job_comparison& job : found.jobs) {
    cases += junit_case(job, found.rules);
    if (job.fails) {
      ++failures;
    } else if (!job.times || job.verdict == verdict::unclear) {
      ++skipped;
    }
  }
  const std::size_t errors = found.obstacle.empty() ? 0 : 1;
  if (errors != 0) {
    cases += "    <testcase classname=\"xferkit\" name=\"comparable files\"><error message=\"" +
             render::xml_text(found.obstacle) + "\"/></testcase>\n";
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="xferkit compare" tests="{}" failures="{}" errors="{}" skipped="{}">
{}  </testsuite>
</testsuites>
)",
                     found.jobs.size() + errors, failures, errors, skipped, cases);
}

}  // namespace xferkit::compare
