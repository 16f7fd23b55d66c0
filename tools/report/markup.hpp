#pragma once

#include <xferkit/report.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "util/columns.hpp"

namespace xferkit::render {

// These take any bytes. Control characters and bytes that are not UTF-8 come out as `\xNN`.

/// For an element's content or a quoted attribute, in XML, HTML or SVG.
[[nodiscard]] std::string xml_text(std::string_view text);
/// For a table cell, or a line of Markdown that has begun already.
[[nodiscard]] std::string markdown_text(std::string_view text);

/// Rows of plain text, escaped when they are written.
class table {
 public:
  using align = detail::align;
  struct column {
    std::string title;
    align side = align::left;
  };

  explicit table(std::vector<column> columns) : columns_(std::move(columns)) {}

  /// One cell for each column.
  void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string markdown() const;
  [[nodiscard]] std::string html() const;

 private:
  std::vector<column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

/// `name [tag]`.
[[nodiscard]] std::string job_name(const report& value);
/// The bytes of the busier direction.
[[nodiscard]] std::size_t job_size(const report& value);
/// What tells a report from the job's others: `256 MiB, pageable, cold caches`.
[[nodiscard]] std::string job_setting(const report& value);
/// The name, then the setting.
[[nodiscard]] std::string job_label(const report& value);

/// `1 job`, `2 jobs`.
[[nodiscard]] std::string count_of(std::size_t count, const std::string& noun);

}  // namespace xferkit::render
