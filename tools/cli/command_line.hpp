#pragma once

#include <functional>
#include <string>
#include <vector>

namespace xferkit::cli {

enum class exit_status { fine = 0, check_failed = 1, bad_usage = 2, no_gpu = 77 };

/// A flag, an option with a value, or a positional argument.
struct option {
  enum class given { once, repeatedly };

  std::string name;   ///< `--name`; without the dashes it is positional.
  std::string value;  ///< What the help calls the value. A flag has none.
  std::string help;
  /// Called with each value, in order. It throws `error` to refuse one.
  std::function<void(const std::string& text)> accept;
  given times = given::once;
};

/// A subcommand. It is plain data, so that one file alone pays for compiling the parser.
struct command {
  std::string name;
  std::string summary;
  std::string footer;  ///< The end of its `--help`.
  std::vector<option> options;
  /// Called once every option has been accepted.
  std::function<exit_status()> run;
  /// If set, it gets the words after `--` exactly as they are.
  std::function<void(std::vector<std::string> words)> accept_rest;
};

/// Runs the subcommand that the arguments name. Every exception becomes a message and a status.
[[nodiscard]] exit_status run_command_line(const std::vector<command>& commands, int argc,
                                           const char* const* argv);

/// The same for a program that is one command, with no subcommands.
[[nodiscard]] exit_status run_program(const command& whole, int argc, const char* const* argv);

}  // namespace xferkit::cli
