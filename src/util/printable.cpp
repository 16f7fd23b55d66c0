#include "util/printable.hpp"

#include <fmt/ranges.h>
#include <utf8.h>

#include <algorithm>

namespace xferkit::detail {
namespace {

bool is_printable(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool rearranges_line =
      (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return !control && !rearranges_line;
}

std::string escaped(const char* first, const char* last) {
  return fmt::format("\\x{:02x}", fmt::join(std::vector<unsigned char>(first, last), "\\x"));
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    for (const char* const invalid = utf8::find_invalid(at, end); at != invalid;) {
      const char* const first = at;
      const bool plain = is_printable(utf8::next(at, invalid));
      shown += plain ? std::string(first, at) : escaped(first, at);
    }
    if (at == end) break;
    shown += escaped(at, at + 1);
    ++at;
  }
  return shown;
}

std::vector<std::string_view> wrap(std::string_view text, std::size_t width) {
  std::vector<std::string_view> lines;
  while (text.size() > width) {
    std::size_t end = text.rfind(' ', width);
    if (end == 0 || end == std::string_view::npos) {
      end = std::max<std::size_t>(
          utf8::find_invalid(text.data(), text.data() + width) - text.data(), 1);
    }
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  }
  if (!text.empty() || lines.empty()) lines.push_back(text);
  return lines;
}

std::string hanging(std::string lead, std::string_view text, std::size_t width) {
  const std::string shown = printable(text);
  std::string lines;
  for (const std::string_view line : wrap(shown, width)) {
    lines += fmt::format("{}{}\n", lead, line);
    lead.assign(lead.size(), ' ');
  }
  return lines;
}

}  // namespace xferkit::detail
