#pragma once

#include <functional>
#include <iosfwd>
#include <map>
#include <string>
#include <vector>

#include "cli/command_line.hpp"

namespace xferkit::cli {

/// The files of a subcommand that writes one result in several formats, each under its own option.
class documents {
 public:
  /// `NAME FILE`, where `-` is standard output. It refers to this object.
  [[nodiscard]] option format_option(const std::string& name, const std::string& what);

  /// Throws if a document would replace one of these files.
  void protect(const std::vector<std::string>& inputs) const;

  [[nodiscard]] bool empty() const { return paths_.empty(); }
  /// For people: standard output, or standard error if a document goes to standard output.
  [[nodiscard]] std::ostream& text() const;
  /// Does nothing unless the option `name` was given. A file is replaced in one step.
  void write(const std::string& name, const std::function<std::string()>& content) const;

 private:
  std::map<std::string, std::string> paths_;
};

}  // namespace xferkit::cli
