#include "report/summary.hpp"
#include "util/text.hpp"

namespace xferkit::render {
namespace {

std::string markdown_section(const report& value) {
  std::string out = "\n## " + markdown_text(job_label(value)) + "\n\n";
  std::vector<std::string> figures;
  for (const auto& [label, figure] : key_figures(value)) {
    figures.push_back("**" + figure + "** " + label);
  }
  if (!figures.empty()) out += detail::join(figures, " · ") + "\n\n";
  out += candidates_table(value).markdown();
  const auto findings = findings_of(value);
  if (!findings.empty()) out += '\n';
  for (const auto& [label, text] : findings)
    out += "- " + label + ": " + markdown_text(text) + '\n';
  return out;
}

}  // namespace

std::string as_markdown(const std::vector<source>& sources) {
  const std::vector<const report*> reports = reports_of(sources);
  std::string out = "# xferkit report\n\n";
  if (has_host_timings(reports)) out += std::string("> ") + host_timings_warning + "\n\n";
  out += overview_table(reports).markdown();
  for (const size_series& series : size_series_of(reports)) {
    out += "\n## Time against size: " + markdown_text(series_title(series)) + "\n\n";
    for (const std::string& sentence : crossovers_of(series)) {
      out += "- " + markdown_text(sentence) + '\n';
    }
  }
  for (const report* value : reports) out += markdown_section(*value);
  return out + "\n## Environment\n\n" + environment_table(sources).markdown();
}

}  // namespace xferkit::render
