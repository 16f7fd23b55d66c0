#include "cli/documents.hpp"

#include <xferkit/error.hpp>

#include <filesystem>
#include <iostream>

#include "cli/output.hpp"
#include "util/atomic_file.hpp"
#include "util/text.hpp"

namespace xferkit::cli {
namespace {

bool is_one_file(const std::string& a, const std::string& b) {
  namespace fs = std::filesystem;
  std::error_code unknown;
  if (a == "-" || b == "-") return a == b;
  if (fs::exists(a, unknown))
    return fs::is_regular_file(a, unknown) && fs::equivalent(a, b, unknown);
  return fs::absolute(a, unknown).lexically_normal() == fs::absolute(b, unknown).lexically_normal();
}

}  // namespace

option documents::format_option(const std::string& name, const std::string& what) {
  return {name, "FILE", "Write " + what + "; - is standard output",
          [this, name](const std::string& path) {
            if (path != "-") require_writable(path);
            for (const auto& [other, taken] : paths_) {
              if (!is_one_file(path, taken)) continue;
              throw error(errc::invalid_argument,
                          other + " goes to " + detail::quote(path) + " already");
            }
            paths_[name] = path;
          }};
}

void documents::protect(const std::vector<std::string>& inputs) const {
  for (const auto& [name, path] : paths_) {
    for (const std::string& input : inputs) {
      if (path == "-" || !is_one_file(path, input)) continue;
      throw error(errc::invalid_argument,
                  name + " would replace the input " + detail::quote(input));
    }
  }
}

std::ostream& documents::text() const {
  for (const auto& [name, path] : paths_) {
    if (path == "-") return std::cerr;
  }
  return std::cout;
}

void documents::write(const std::string& name, const std::function<std::string()>& content) const {
  const auto found = paths_.find(name);
  if (found == paths_.end()) return;
  if (found->second == "-") {
    std::cout << content() << std::flush;
  } else {
    detail::write_file_atomically(found->second, content());
  }
}

}  // namespace xferkit::cli
