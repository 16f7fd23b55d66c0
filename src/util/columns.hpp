#pragma once

#include <utf8.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "util/printable.hpp"

namespace xferkit::detail {

enum class align { left, right };

/// Lays out rows of equally many cells, made printable, as one line each. Columns beyond `sides`
/// are aligned left. A cell of more than `widest` characters pushes only its own row aside.
[[nodiscard]] inline std::vector<std::string> column_lines(
    std::vector<std::vector<std::string>> rows, std::vector<align> sides = {},
    std::ptrdiff_t widest = PTRDIFF_MAX) {
  const auto length = [widest](const std::string& cell) {
    return std::min(widest, utf8::distance(cell.begin(), cell.end()));
  };
  sides.resize(rows.empty() ? 0 : rows.front().size(), align::left);
  std::vector<std::string> lines(rows.size());
  for (std::size_t column = 0; column < sides.size(); ++column) {
    std::ptrdiff_t width = 0;
    for (auto& cells : rows) {
      cells[column] = printable(cells[column]);
      width = std::max(width, length(cells[column]));
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::string& cell = rows[row][column];
      const std::string gap(width - length(cell), ' ');
      lines[row] += (sides[column] == align::left ? cell + gap : gap + cell) + "  ";
    }
  }
  for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);
  return lines;
}

inline void print_columns(std::ostream& stream, const std::vector<std::vector<std::string>>& rows) {
  for (const std::string& line : column_lines(rows)) stream << line << '\n';
}

}  // namespace xferkit::detail
