#include "launch/launch.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "util/text.hpp"

namespace xferkit::launch {

int start_failure::report(const std::string& program) const {
  constexpr int status_cannot_execute = 126;
  constexpr int status_not_found = 127;
  std::cerr << "xferkit: cannot run " << detail::quote(program) << ": " << code().message() << '\n';
  return code() == std::errc::no_such_file_or_directory ? status_not_found : status_cannot_execute;
}

std::string find_own_library(const std::string& file_name) {
  namespace fs = std::filesystem;
  std::error_code failure;
  const fs::path programs = fs::canonical("/proc/self/exe", failure).parent_path();
  if (failure) return {};
  // Build trees and bundles, then an installed prefix.
  for (const char* libraries : {"../lib", XFERKIT_LIBRARIES_FROM_PROGRAMS}) {
    const fs::path path = programs / libraries / "xferkit" / file_name;
    if (fs::exists(path, failure)) return path.lexically_normal();
  }
  return {};
}

std::vector<std::string> environment_with(
    const std::vector<std::pair<std::string, std::string>>& variables) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const auto& [name, value] : variables) {
    const std::string start = name + '=';
    const auto same = [&start](const std::string& entry) { return entry.rfind(start, 0) == 0; };
    entries.erase(std::remove_if(entries.begin(), entries.end(), same), entries.end());
    entries.push_back(start + value);
  }
  return entries;
}

}  // namespace xferkit::launch
