#include "report/markup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "util/printable.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::render {
namespace {

bool is_letter_or_digit(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/// Whether a renderer could take the character at `at` for markup, a mention or part of a link.
bool is_markdown_syntax(std::string_view text, std::size_t at) {
  const char before = at > 0 ? text[at - 1] : ' ';
  const char after = at + 1 < text.size() ? text[at + 1] : ' ';
  switch (text[at]) {
    case '_': return !is_letter_or_digit(before) || !is_letter_or_digit(after);
    case ':': return after == '/';
    case '.': return before == 'w' || before == 'W';
    default: return std::string_view("\\`*[]#|~$!@{}").find(text[at]) != std::string_view::npos;
  }
}

}  // namespace

std::string xml_text(std::string_view text) {
  std::string shown = detail::printable(text);
  // XML forbids U+FFFE and U+FFFF.
  for (const char* banned : {"\xef\xbf\xbe", "\xef\xbf\xbf"}) {
    for (auto at = shown.find(banned); at != std::string::npos; at = shown.find(banned, at)) {
      shown.replace(at, 3, "\xef\xbf\xbd");
    }
  }
  std::string escaped;
  for (const char c : shown) {
    switch (c) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      case '\'': escaped += "&#39;"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

std::string markdown_text(std::string_view text) {
  const std::string shown = detail::printable(text);
  std::string escaped;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    if (shown[i] == '&' || shown[i] == '<' || shown[i] == '>') {
      escaped += xml_text(shown.substr(i, 1));
    } else {
      if (is_markdown_syntax(shown, i)) escaped += '\\';
      escaped += shown[i];
    }
  }
  return escaped;
}

std::string table::text() const {
  constexpr std::ptrdiff_t widest = 60;
  std::vector<std::vector<std::string>> cells(1);
  std::vector<align> sides;
  for (const column& each : columns_) {
    cells.front().push_back(each.title);
    sides.push_back(each.side);
  }
  cells.insert(cells.end(), rows_.begin(), rows_.end());
  return detail::join(detail::column_lines(std::move(cells), sides, widest), "\n") + '\n';
}

std::string table::markdown() const {
  std::string out = "|";
  std::string rule = "|";
  for (const column& each : columns_) {
    out += " " + markdown_text(each.title) + " |";
    rule += each.side == align::left ? "---|" : "--:|";
  }
  out += '\n' + rule + '\n';
  for (const auto& cells : rows_) {
    out += '|';
    for (const std::string& cell : cells) out += " " + markdown_text(cell) + " |";
    out += '\n';
  }
  return out;
}

std::string table::html() const {
  const auto cell = [this](const std::string& tag, std::size_t index, const std::string& content) {
    const char* style = columns_[index].side == align::left ? "" : " class='figure'";
    return fmt::format("<{0}{1}>{2}</{0}>", tag, style, xml_text(content));
  };
  std::string out = "<div class='scroll'><table><thead><tr>";
  for (std::size_t i = 0; i < columns_.size(); ++i) out += cell("th", i, columns_[i].title);
  out += "</tr></thead><tbody>\n";
  for (const auto& cells : rows_) {
    out += "<tr>";
    for (std::size_t i = 0; i < cells.size(); ++i) out += cell("td", i, cells[i]);
    out += "</tr>\n";
  }
  return out + "</tbody></table></div>\n";
}

std::string job_name(const report& value) {
  const std::string name = value.job.empty() ? "(unnamed job)" : value.job;
  return value.tag.empty() ? name : name + " [" + value.tag + "]";
}

std::size_t job_size(const report& value) {
  return std::max(value.bytes_in, value.bytes_out);
}

std::string job_setting(const report& value) {
  std::vector<std::string> parts{detail::readable_size(job_size(value))};
  if (!value.memory.empty()) parts.push_back(value.memory);
  if (value.cold_cache) parts.emplace_back("cold caches");
  if (value.objective != objective::time) {
    parts.push_back(fmt::format("by {}", to_string(value.objective)));
  }
  if (value.backend == "host") parts.emplace_back("host device");
  return detail::join(parts, ", ");
}

std::string job_label(const report& value) {
  return job_name(value) + ", " + job_setting(value);
}

std::string count_of(std::size_t count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace xferkit::render
