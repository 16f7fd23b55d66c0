#pragma once

#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace xferkit::launch {

/// The program could not be started.
class start_failure : public std::system_error {
 public:
  explicit start_failure(std::error_code cause) : std::system_error(cause) {}

  /// Says so on standard error, and gives the status that a shell would.
  [[nodiscard]] int report(const std::string& program) const;
};

/// The path of a library that is installed with the command; empty if it is missing.
[[nodiscard]] std::string find_own_library(const std::string& file_name);

/// This process's environment, with these variables set.
[[nodiscard]] std::vector<std::string> environment_with(
    const std::vector<std::pair<std::string, std::string>>& variables);

}  // namespace xferkit::launch
