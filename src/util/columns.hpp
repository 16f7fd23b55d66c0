#pragma once

#include <algorithm>
#include <cstddef>
#include <ostream>
#include <string>
#include <vector>

namespace xferkit::detail {

/// Prints rows of equally many cells as left-aligned columns. Widths are counted in bytes.
inline void print_columns(std::ostream& stream, const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.empty() ? 0 : rows.front().size());
  for (const auto& cells : rows) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  for (const auto& cells : rows) {
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      line.append(cells[i]).append(widths[i] + 2 - cells[i].size(), ' ');
    }
    stream << line.erase(line.find_last_not_of(' ') + 1) << '\n';
  }
}

}  // namespace xferkit::detail
