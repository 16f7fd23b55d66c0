#include <fmt/format.h>

#include <set>

#include "report/charts.hpp"
#include "report/page_style.hpp"
#include "report/summary.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::render {
namespace {

std::string under_heading(const std::string& heading, const std::string& content) {
  return content.empty() ? "" : "<h3>" + heading + "</h3>\n" + content;
}

std::string anchor_of(std::size_t index) {
  return fmt::format("job-{}", index + 1);
}

std::string page_header(const std::vector<const report*>& reports) {
  std::set<std::string> devices;
  std::string links;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    if (!reports[i]->device.empty()) devices.insert(reports[i]->device);
    links += "<a href='#" + anchor_of(i) + "'>" + xml_text(job_name(*reports[i])) + ", " +
             detail::readable_size(job_size(*reports[i])) + "</a>";
  }
  std::string subject = count_of(reports.size(), "tuned job");
  if (!devices.empty()) subject += " on " + detail::join({devices.begin(), devices.end()}, ", ");

  std::string out =
      "<header><h1>xferkit report</h1><p class='quiet'>" + xml_text(subject) + "</p>\n";
  if (has_host_timings(reports)) {
    out += "<p class='warning'>" + xml_text(host_timings_warning) + "</p>\n";
  }
  return out + "<nav>" + links + "<a href='#environment'>Environment</a></nav></header>\n";
}

std::string overview_section(const std::vector<const report*>& reports) {
  return "<section><h2>Overview</h2>\n" + overview_table(reports).html() +
         "<p class='caption'>The speed-up is over plain cudaMemcpy. A plan that moves fewer bytes "
         "than declared can pass 100% of the floor's speed.</p></section>\n";
}

std::string sizes_section(const std::vector<const report*>& reports) {
  std::string plots;
  for (const size_series& series : size_series_of(reports)) {
    plots += "<div><h4>" + xml_text(series_title(series)) + "</h4>\n" + size_chart(series);
    for (const std::string& sentence : crossovers_of(series)) {
      plots += "<p>" + xml_text(sentence) + "</p>\n";
    }
    plots += "</div>\n";
  }
  const std::string heading = "<section id='sizes'><h2>Time against size</h2>\n<p class='caption'>";
  if (plots.empty()) {
    return heading +
           "Tune a job at two or more sizes to see where the best policy changes.</p>"
           "</section>\n";
  }
  return heading + "Each policy's best plan. The winner changes within a shaded band.</p>\n" +
         "<div class='plots'>\n" + plots + "</div></section>\n";
}

std::string job_details(const report& value) {
  std::vector<std::string> parts{detail::readable_size(value.bytes_in) + " in",
                                 detail::readable_size(value.bytes_out) + " out"};
  if (!value.memory.empty()) parts.push_back(value.memory + " memory");
  parts.emplace_back(value.cold_cache ? "cold caches" : "warm caches");
  parts.push_back(fmt::format("ranked by {}", to_string(value.objective)));
  const std::string device = value.backend == "host" ? "host device" : value.device;
  if (!device.empty()) parts.push_back(device);
  return detail::join(parts, " · ");
}

std::string job_section(const report& value, std::size_t index) {
  std::string figures;
  for (const auto& [label, figure] : key_figures(value)) {
    figures += "<div><b>" + figure + "</b> " + xml_text(label) + "</div>";
  }
  std::string findings;
  for (const auto& [label, text] : findings_of(value)) {
    findings += "<dt class='" + label + "'>" + label + "</dt><dd>" + xml_text(text) + "</dd>\n";
  }
  if (!findings.empty()) findings = "<dl class='findings'>\n" + findings + "</dl>\n";

  return "<section class='job' id='" + anchor_of(index) + "'><h2>" + xml_text(job_name(value)) +
         "</h2>\n<p class='quiet'>" + xml_text(job_details(value)) + "</p>\n<div class='figures'>" +
         figures + "</div>\n" + under_heading("Ranking", ranking_chart(value)) +
         under_heading("Timeline of one run of the winner", timeline_chart(value)) +
         under_heading("Findings", findings) + "<details><summary>" +
         count_of(value.candidates.size(), "plan") + " in all</summary>\n" +
         candidates_table(value).html() + "</details></section>\n";
}

}  // namespace

std::string as_html(const std::vector<source>& sources) {
  const std::vector<const report*> reports = reports_of(sources);
  std::string out = page_start();
  out += page_header(reports) + overview_section(reports) + sizes_section(reports);
  for (std::size_t i = 0; i < reports.size(); ++i) out += job_section(*reports[i], i);
  return out + "<section id='environment'><h2>Environment</h2>\n" +
         environment_table(sources).html() + "</section>\n</main>\n</body>\n</html>\n";
}

}  // namespace xferkit::render
