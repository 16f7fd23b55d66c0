#include "report/run_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "report/markup.hpp"
#include "report/page_style.hpp"
#include "util/printable.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::render {
namespace {

using detail::readable_seconds;
using detail::readable_size;

/// A key of the file in words; an unknown one as it is.
std::string in_words(const std::string& key) {
  static const std::map<std::string, std::string> words{
      {"unstated", "either way"},
      {"staged", "sped up"},
      {"pinned_once", "sped up by --pin"},
      {"small", "left alone: too small to gain"},
      {"pinned", "left alone: pinned already"},
      {"captured", "left alone: being captured into a graph"},
      {"early", "left alone: too few bytes so far to pay for setting up"},
      {"compared", "left alone: to time the driver"},
      {"driver_faster", "left alone: the driver was as fast"},
      {"busy", "left alone: the stream was busy"},
      {"no_memory", "left alone: no pinned memory to stage in"},
      {"unusual", "left alone: another kind of memory, shape or context"},
      {"failed", "made by the driver after staging failed"},
      {"pinning", "pinning host memory"},
      {"allocating", "allocating device memory"},
      {"allocating_managed", "allocating managed memory"},
      {"freeing", "freeing and unpinning memory, with the waits for kernels that this brings"},
      {"own_pinning", "the pinning of --pin"},
      {"own_unpinning", "the unpinning of --pin"},
      {"repeated_upload", "the same bytes uploaded again to the same place"},
      {"unchanged_download", "data that came back unchanged"},
      {"small_copies", "a storm of small copies"},
      {"keep", "leave the data on the device (keep), and copy it only when it has changed"},
      {"list", "move the pieces in one copy (list)"},
      {"rows", "move the equal pieces in one copy (rows, or list)"},
  };
  const auto found = words.find(key);
  return found != words.end() ? found->second : key;
}

std::string copies_text(std::size_t count) {
  return fmt::format("{} {}", count, count == 1 ? "copy" : "copies");
}

std::string run_headline(const run::outcome& seen) {
  if (seen.copies.empty() && seen.processes != 0) return "no copy between host and GPU was counted";
  if (seen.copies.empty()) {
    return "no copy between host and GPU was intercepted: the program made none, or made them as "
           "another user, on another node or with a fresh environment";
  }
  run::amount all;
  std::size_t staged = 0;
  for (const run::copy_group& group : seen.copies) {
    all.bytes += group.total.bytes;
    all.seconds += group.total.seconds;
    if (group.route == "staged" || group.route == "pinned_once") staged += group.total.bytes;
  }
  return fmt::format("sped up {} of {}; copy calls took {} in a run of {}{}",
                     staged != 0 ? readable_size(staged) : "none", readable_size(all.bytes),
                     readable_seconds(all.seconds), readable_seconds(seen.seconds),
                     seen.processes > 1 ? fmt::format(", over {} processes", seen.processes) : "");
}

table copies_table(const run::outcome& seen) {
  constexpr auto right = table::align::right;
  table copies({{"direction"},
                {"copies", right},
                {"bytes", right},
                {"time", right},
                {"GB/s", right},
                {"what happened"}});
  for (const auto& [direction, route, total] : seen.copies) {
    // Such a call may return before its bytes have moved.
    const bool has_rate =
        total.seconds > 0 && route != "small" && route != "pinned" && route != "captured";
    const double rate = has_rate ? static_cast<double>(total.bytes) / total.seconds / 1e9 : 0;
    copies.add({in_words(direction), std::to_string(total.count), readable_size(total.bytes),
                readable_seconds(total.seconds), has_rate ? detail::fixed_point(rate, 1) : "",
                in_words(route)});
  }
  return copies;
}

std::string finding_title(const run::finding& found) {
  return fmt::format("{} on {}: {}, {}", readable_seconds(found.cost_seconds()),
                     in_words(found.kind), copies_text(found.total.count),
                     readable_size(found.total.bytes));
}

/// Whether a time is enough of the run to be worth acting on. Processes may run side by side.
bool is_real_share(double seconds, const run::outcome& seen) {
  const auto processes = static_cast<double>(std::max<std::size_t>(seen.processes, 1));
  return seconds >= std::max(5e-3, 0.02 * seen.seconds * processes);
}

/// Sentences on what was gained, and on where more is to be had.
std::vector<std::string> gains_in(const run::outcome& seen) {
  std::vector<std::string> lines;
  if (seen.saved) {
    const double gain = seen.saved->driver_seconds - seen.saved->seconds;
    lines.push_back(fmt::format(
        "{} {}: those copies took {}, and would take {} at the driver's best measured rate",
        gain >= 0 ? "saved" : "lost", readable_seconds(std::abs(gain)),
        readable_seconds(seen.saved->seconds), readable_seconds(seen.saved->driver_seconds)));
  }
  if (seen.pin_would_save_seconds && is_real_share(*seen.pin_would_save_seconds, seen)) {
    lines.push_back(
        fmt::format("--pin could save up to {} more, if the arrays that are copied again and again "
                    "stay allocated",
                    readable_seconds(*seen.pin_would_save_seconds)));
  }
  for (const auto& [kind, total] : seen.other_calls) {
    if (!is_real_share(total.seconds, seen)) continue;
    const bool is_repeated = total.count >= 10 && kind.rfind("own_", 0) != 0;
    lines.push_back(fmt::format("{} went on {}, in {}{}", readable_seconds(total.seconds),
                                in_words(kind), count_of(total.count, "call"),
                                is_repeated ? "; keep the memory and reuse it" : ""));
  }
  return lines;
}

std::vector<std::string> remarks_on(const run::outcome& seen) {
  std::vector<std::string> remarks = seen.notes;
  if (seen.analysed && seen.findings.empty() && !seen.copies.empty()) {
    remarks.emplace_back("no waste was found in the copies that were counted");
  }
  return remarks;
}

/// The frames that a short summary shows.
std::vector<std::string> first_frames(const run::finding& found) {
  if (!found.place.empty()) return {found.place};
  std::vector<std::string> frames = found.stack;
  frames.resize(std::min<std::size_t>(frames.size(), 2));
  return frames;
}

}  // namespace

std::string as_text(const run::outcome& seen, detail_level level) {
  constexpr std::size_t width = 100;
  const bool brief = level == detail_level::brief;
  const std::size_t shown = std::min(seen.findings.size(), brief ? 5 : seen.findings.size());
  std::string out = brief ? "" : detail::printable(detail::join(seen.program, " ")) + '\n';
  out += detail::hanging("xferkit: ", run_headline(seen), width);
  if (!seen.copies.empty()) out += copies_table(seen).text();
  for (const std::string& line : gains_in(seen)) out += detail::hanging("time: ", line, width);
  for (std::size_t i = 0; i < shown; ++i) {
    const run::finding& found = seen.findings[i];
    out += detail::hanging("waste: ", finding_title(found), width);
    for (const std::string& frame : brief ? first_frames(found) : found.stack) {
      out += detail::hanging("       at ", frame, width);
    }
    out += detail::hanging("       remedy: ", in_words(found.remedy), width);
  }
  if (shown < seen.findings.size()) {
    out += fmt::format("and {} more; --json keeps them all\n", seen.findings.size() - shown);
  }
  for (const std::string& remark : remarks_on(seen))
    out += detail::hanging("note: ", remark, width);
  return out;
}

std::string as_markdown(const std::vector<run::outcome>& runs) {
  std::string out = "# xferkit report\n";
  for (const run::outcome& seen : runs) {
    out += fmt::format("\n## Run of {}\n\nxferkit: {}\n",
                       markdown_text(detail::join(seen.program, " ")),
                       markdown_text(run_headline(seen)));
    if (!seen.copies.empty()) out += '\n' + copies_table(seen).markdown();
    for (const std::string& line : gains_in(seen)) out += "\nTime: " + markdown_text(line) + '\n';
    for (const run::finding& found : seen.findings) {
      out += fmt::format("\n### {}\n\nRemedy: {}\n\n", markdown_text(finding_title(found)),
                         markdown_text(in_words(found.remedy)));
      for (const std::string& frame : found.stack) out += "- at " + markdown_text(frame) + '\n';
    }
    for (const std::string& remark : remarks_on(seen)) {
      out += "\nNote: " + markdown_text(remark) + '\n';
    }
  }
  return out;
}

std::string as_html(const std::vector<run::outcome>& runs) {
  std::string out = page_start() + "<header><h1>xferkit report</h1></header>\n";
  for (const run::outcome& seen : runs) {
    out += fmt::format("<section><h2>Run of {}</h2>\n<p class='quiet'>{}</p>\n",
                       xml_text(detail::join(seen.program, " ")), xml_text(run_headline(seen)));
    if (!seen.copies.empty()) out += copies_table(seen).html();
    for (const std::string& line : gains_in(seen)) out += "<p>Time: " + xml_text(line) + "</p>\n";
    for (const run::finding& found : seen.findings) {
      out += fmt::format("<h3>{}</h3>\n<p>Remedy: {}</p>\n<ol>\n", xml_text(finding_title(found)),
                         xml_text(in_words(found.remedy)));
      for (const std::string& frame : found.stack) out += "<li>" + xml_text(frame) + "</li>\n";
      out += "</ol>\n";
    }
    for (const std::string& remark : remarks_on(seen)) {
      out += "<p>Note: " + xml_text(remark) + "</p>\n";
    }
    out += "</section>\n";
  }
  return out + "</main>\n</body>\n</html>\n";
}

}  // namespace xferkit::render
