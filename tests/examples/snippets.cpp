// A code fence after the line `<!-- examples/FILE:NAME -->` must hold that file's lines between
// two `// [NAME]` comments (with `!` in Fortran, and `#` in Python), unindented.

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/process.hpp"

namespace xferkit::test {
namespace {

struct snippet {
  std::string file;
  std::string region;
  std::string code;
};

std::vector<snippet> snippets_of(const std::string& markdown) {
  const std::string opening = "<!-- ";
  std::vector<snippet> found;
  std::istringstream lines(markdown);
  for (std::string marker; std::getline(lines, marker);) {
    if (marker.rfind(opening + "examples/", 0) != 0) continue;
    const std::size_t colon = marker.find(':');
    const std::size_t end = marker.find(" -->");
    std::string line;
    if (end == std::string::npos || colon > end || !std::getline(lines, line) ||
        line.rfind("```", 0) != 0) {
      throw std::runtime_error("expected FILE:NAME and then a code fence: " + marker);
    }
    snippet& added = found.emplace_back();
    added.file = marker.substr(opening.size(), colon - opening.size());
    added.region = marker.substr(colon + 1, end - colon - 1);
    while (std::getline(lines, line) && line != "```") added.code += line + '\n';
  }
  return found;
}

std::string region_of(const std::string& source, const std::string& name) {
  std::string code;
  std::size_t markers = 0;
  std::size_t indent = 0;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t spaces = std::min(line.find_first_not_of(' '), line.size());
    const auto is_marker = [&](const char* comment) {
      return line.substr(spaces) == comment + (" [" + name + "]");
    };
    if (is_marker("//") || is_marker("!") || is_marker("#")) {
      ++markers;
      indent = spaces;
    } else if (markers == 1) {
      code += line.substr(std::min(indent, spaces)) + '\n';
    }
  }
  if (markers != 2) throw std::runtime_error("expected two comments // [" + name + "]");
  return code;
}

TEST_CASE("Snippets and regions are read as written") {
  const auto found = snippets_of("```\nfree\n```\n<!-- examples/a.cu:b -->\n```cpp\nf();\n\n```\n");
  REQUIRE(found.size() == 1);
  CHECK(found[0].file == "examples/a.cu");
  CHECK(found[0].region == "b");
  CHECK(found[0].code == "f();\n\n");
  CHECK_THROWS(snippets_of("<!-- examples/a.cu:b -->\n\n```\n```\n"));
  CHECK_THROWS(snippets_of("<!-- examples/a.cu -->\n```\n```\n"));

  CHECK(region_of("x\n  // [b]\n  f(\n\n    1);\n  // [b]\ny\n", "b") == "f(\n\n  1);\n");
  CHECK_THROWS(region_of("// [b]\nf();\n", "b"));
}

TEST_CASE("The snippets in the README and the docs match the examples") {
  const std::filesystem::path root = XFERKIT_SOURCE_DIR;
  std::size_t checked = 0;
  for (const auto& folder : {root, root / "docs"}) {
    for (const std::filesystem::path& page : std::filesystem::directory_iterator(folder)) {
      if (page.extension() != ".md") continue;
      CAPTURE(page.string());
      for (const snippet& shown : snippets_of(file_text(page))) {
        CAPTURE(shown.file, shown.region);
        CHECK(shown.code == region_of(file_text(root / shown.file), shown.region));
        ++checked;
      }
    }
  }
  CHECK(checked > 0);
}

}  // namespace
}  // namespace xferkit::test
