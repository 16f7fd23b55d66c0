#include "run/frame_names.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <optional>

#include "preload/counters.hpp"
#include "util/text.hpp"

namespace xferkit::run {
namespace {

/// Empties the brackets of a C++ name, whose arguments can fill several lines.
std::string without_arguments(std::string_view name) {
  std::string shorter;
  int depth = 0;
  for (const char letter : name) {
    if (letter == '>' || letter == ')') --depth;
    if (depth <= 0) shorter += letter;
    if (letter == '<' || letter == '(') ++depth;
  }
  return depth == 0 ? shorter : std::string(name);  // An operator's brackets need not match.
}

struct binary_frame {
  std::string address;
  std::string binary;
};

std::optional<binary_frame> binary_frame_in(std::string_view line) {
  const std::size_t space = line.find_first_not_of("0123456789abcdef");
  if (space == 0 || space == std::string_view::npos || line[space] != ' ') return std::nullopt;
  return binary_frame{std::string(line.substr(0, space)), std::string(line.substr(space + 1))};
}

std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + '\'';
}

/// Nothing if the program is missing.
std::optional<std::string> output_of(const std::string& command) {
  constexpr int status_not_found = 127;
  // NOLINTNEXTLINE(bugprone-command-processor): the only foreign word is a `shell_word`.
  std::FILE* const pipe = ::popen(command.c_str(), "re");
  if (pipe == nullptr) return std::nullopt;
  std::string text;
  std::array<char, 4096> block{};
  while (const std::size_t got = std::fread(block.data(), 1, block.size(), pipe)) {
    text.append(block.data(), got);
  }
  if (WEXITSTATUS(::pclose(pipe)) == status_not_found) return std::nullopt;
  return text;
}

/// Without the tool's remark in brackets, and empty if the line is not known.
std::string known_line(std::string_view answer) {
  const std::string_view place = answer.substr(0, answer.find(" (discriminator"));
  const std::string_view number = place.substr(place.rfind(':') + 1);
  return number == "?" || number == "0" ? "" : std::string(place);
}

/// Whether a line is in the headers of a compiler, of CUDA or of another installed library.
bool is_installed(const std::string& line) {
  return line.rfind("/usr/", 0) == 0 || line.find("/include/") != std::string::npos;
}

}  // namespace

frame_names::frame_names(const std::vector<std::string_view>& stacks) {
  for (const std::string_view stack : stacks) {
    for (const std::string_view line : detail::split(stack, '\n')) {
      if (const auto frame = binary_frame_in(line)) binaries_[frame->binary][frame->address];
    }
  }
  for (auto& [binary, places] : binaries_) look_up(binary, places);
}

// The answer for each address is a line that repeats it, and two for each place.
void frame_names::look_up(const std::string& binary, place_table& places) {
  std::string command = "DEBUGINFOD_URLS= addr2line 2>/dev/null -aCfi -e " + shell_word(binary);
  for (const auto& entry : places) command += ' ' + entry.first;
  const std::optional<std::string> answer = output_of(command);
  if (!answer) {
    lacks_tool_ = true;
    return;
  }
  const std::vector<std::string_view> lines = detail::split(*answer, '\n');
  auto next = places.begin();
  std::vector<source_place>* current = nullptr;
  for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
    if (lines[i].substr(0, 2) == "0x" && next != places.end()) {
      current = &next++->second;
    } else if (current != nullptr) {
      const std::string function = lines[i] == "??" ? "" : without_arguments(lines[i]);
      current->push_back({function, known_line(lines[++i])});
    }
  }
}

named_stack frame_names::describe(std::string_view stack) const {
  named_stack named;
  std::vector<std::string> of_script;
  for (const std::string_view text : detail::split(stack, '\n')) {
    if (!text.empty() && text.front() == preload::script_frame_mark) {
      of_script.emplace_back(text.substr(1));
    }
    const std::optional<binary_frame> frame = binary_frame_in(text);
    if (!frame) continue;
    const std::string file = std::filesystem::path(frame->binary).filename();
    const std::string offset = fmt::format("{}+0x{}", file, frame->address);
    std::vector<source_place> places = binaries_.at(frame->binary).at(frame->address);
    if (places.empty()) places.emplace_back();
    for (const auto& [function, line] : places) {
      if (function.rfind("cudaMemcpy", 0) == 0 || file.rfind("libcudart", 0) == 0) {
        named = {};
        continue;
      }
      const std::string source = line.empty() ? function : function + " at " + line;
      named.frames.push_back(source.empty() ? offset : fmt::format("{} ({})", source, offset));
      if (named.place.empty() && !line.empty() && !is_installed(line)) named.place = source;
    }
  }
  if (!of_script.empty()) named.place = of_script.front();
  named.frames.insert(named.frames.end(), of_script.begin(), of_script.end());
  return named;
}

}  // namespace xferkit::run
