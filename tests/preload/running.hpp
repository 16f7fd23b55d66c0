#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/spawn.hpp"
#include "util/json_file.hpp"

namespace xferkit::test {

using words = std::vector<std::string>;

/// A file of the build tree or bundle that the command is in.
[[nodiscard]] std::string beside_command(const std::string& path);

/// The program that loads the driver, or with the reach `link`, the one that links it.
[[nodiscard]] words driver_program(const std::string& scenario, const std::string& reach = "query",
                                   bool per_thread = false);

/// These variables, and the one that selects the stand-in driver.
[[nodiscard]] words stand_in(words variables = {});

[[nodiscard]] child_outcome spawn_with(words variables, const words& program);

/// A program that has run under `xferkit run`.
class preloaded : public child_outcome {
 public:
  preloaded(const words& variables, const words& program, const words& options = {});

  [[nodiscard]] std::string json_path() const { return folder_ / "run.json"; }
  [[nodiscard]] detail::json_value report() const { return detail::json_value::read(json_path()); }
  /// In all directions.
  [[nodiscard]] std::size_t copies(const std::string& route) const;
  /// Of that kind, among those other than copies.
  [[nodiscard]] std::size_t calls(const std::string& kind) const;
  [[nodiscard]] bool has_note(const std::string& part) const;

 private:
  temporary_folder folder_;
};

/// Skips the case without one.
void need_a_gpu();

/// Requires the program to succeed with and without `xferkit run`, and to print the same.
void require_same_as_plain(const preloaded& run, const words& variables, const words& program);

}  // namespace xferkit::test
