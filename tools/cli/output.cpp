#include "cli/output.hpp"

#include <xferkit/error.hpp>

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <iostream>

#include "util/atomic_file.hpp"
#include "util/text.hpp"

namespace xferkit::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view standard_output = "-";

std::optional<std::string> why_access_fails(const fs::path& path, int mode) {
  if (::access(path.c_str(), mode) == 0) return std::nullopt;
  return std::generic_category().message(errno);
}

std::optional<std::string> why_unwritable(fs::path path) {
  if (path.empty()) return "it is not a file name";
  const fs::file_status status = fs::status(path);
  if (fs::is_directory(status)) return "it is a folder";
  if (fs::exists(status)) {
    if (auto cause = why_access_fails(path, W_OK)) return cause;
    // Devices, pipes and descriptors are written in place; other files are made anew.
    if (!fs::is_regular_file(status) || path.string().rfind("/dev/", 0) == 0) return std::nullopt;
    constexpr auto writers =
        fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
    if ((status.permissions() & writers) == fs::perms::none) return "it is read-only";
  }
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  const fs::path folder = fs::absolute(path).parent_path();
  if (!fs::is_directory(folder)) return "its folder does not exist";
  return why_access_fails(folder, W_OK | X_OK);
}

}  // namespace

void require_writable(const std::string& path) {
  std::optional<std::string> cause;
  try {
    cause = why_unwritable(path);
  } catch (const fs::filesystem_error& failure) {
    cause = failure.code().message();
  }
  if (cause) throw error(errc::bad_file, "cannot write " + detail::quote(path) + ": " + *cause);
}

option output::json_option() {
  return {"--json", "FILE", "Also write the results as JSON; - is standard output",
          [this](const std::string& path) {
            if (path != standard_output) require_writable(path);
            json_path_ = path;
          }};
}

std::ostream& output::text() const {
  return json_path_ == standard_output ? std::cerr : std::cout;
}

void output::write_json(std::string_view document) const {
  if (json_path_ == standard_output) {
    std::cout << document << std::flush;
  } else if (json_path_) {
    detail::write_file_atomically(*json_path_, document);
  }
}

}  // namespace xferkit::cli
