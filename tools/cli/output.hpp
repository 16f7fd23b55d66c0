#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include "cli/command_line.hpp"

namespace xferkit::cli {

/// Throws `errc::bad_file` if writing this file is sure to fail. It changes nothing, and lets a
/// subcommand refuse a path before it spends minutes on the contents.
void require_writable(const std::string& path);

/// Where a subcommand's text and JSON go.
class output {
 public:
  /// `--json FILE`, which refuses an unwritable path. It refers to this object.
  [[nodiscard]] option json_option();

  /// For people: standard output, or standard error if the JSON goes to standard output.
  [[nodiscard]] std::ostream& text() const;

  [[nodiscard]] const std::optional<std::string>& json_path() const { return json_path_; }
  [[nodiscard]] bool wants_json() const { return json_path_.has_value(); }
  /// Does nothing without `--json`. A file is replaced in one step.
  void write_json(std::string_view document) const;

 private:
  std::optional<std::string> json_path_;
};

}  // namespace xferkit::cli
