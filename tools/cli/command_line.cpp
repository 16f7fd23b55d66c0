#include "cli/command_line.hpp"

#include <xferkit/error.hpp>
#include <xferkit/version.hpp>

#include <CLI/CLI.hpp>

#include <iostream>
#include <new>
#include <optional>

#include "util/text.hpp"

namespace xferkit::cli {
namespace {

constexpr const char* exit_statuses =
    "Exit status: 0 fine, 1 a check failed, 2 bad usage or input, 77 no GPU.";

exit_status status_for(errc code) {
  switch (code) {
    case errc::no_device: return exit_status::no_gpu;
    case errc::invalid_argument:
    case errc::unsupported:
    case errc::out_of_memory:
    case errc::bad_file: return exit_status::bad_usage;
    case errc::device_failure:
    case errc::overflow:
    case errc::wrong_result:
    case errc::peer_failure: break;
  }
  return exit_status::check_failed;
}

exit_status complain(exit_status status, const std::string& message) {
  std::cerr << "xferkit: " << message << '\n';
  return status;
}

void declare_option(CLI::App& parser, const option& declared) {
  const bool positional = declared.name.front() != '-';
  const auto accept = [&declared, positional](const std::string& text) {
    try {
      declared.accept(text);
    } catch (const error& refusal) {
      if (positional) throw;
      throw error(refusal.code(), declared.name + ": " + refusal.what());
    }
  };
  const auto accept_each = [accept](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) accept(text);
  };

  if (declared.value.empty()) {
    parser.add_flag_callback(
        declared.name, [accept] { accept({}); }, declared.help);
  } else if (declared.times == option::given::once) {
    parser.add_option_function<std::string>(declared.name, accept, declared.help)
        ->type_name(declared.value);
  } else {
    // An option takes one word each time, so that positional arguments may follow it.
    parser.add_option_function<std::vector<std::string>>(declared.name, accept_each, declared.help)
        ->type_name(declared.value)
        ->allow_extra_args(positional);
  }
}

/// Gives a status if that was all: the arguments were wrong, or asked for help.
std::optional<exit_status> parse_arguments(CLI::App& parser, int argc, const char* const* argv) {
  parser.set_version_flag("--version", "xferkit " XFERKIT_VERSION_STRING);
  try {
    parser.parse(argc, argv);
  } catch (const CLI::Success& answered) {
    parser.exit(answered);
    return exit_status::fine;
  } catch (const CLI::ParseError& mistake) {
    return complain(exit_status::bad_usage, std::string(mistake.what()) + "; see --help");
  }
  return std::nullopt;
}

/// Gives the number of arguments that are left for the parser, which would rewrite some words.
int hand_over_rest(const std::vector<command>& commands, int argc, const char* const* argv) {
  for (const command& declared : commands) {
    if (!declared.accept_rest || argc < 2 || declared.name != argv[1]) continue;
    for (int i = 2; i < argc; ++i) {
      if (std::string_view(argv[i]) != "--") continue;
      declared.accept_rest({argv + i + 1, argv + argc});
      return i;
    }
  }
  return argc;
}

exit_status parse_and_run(const std::vector<command>& commands, int argc, const char* const* argv) {
  CLI::App parser("Finds the fastest way to move a CUDA kernel's data between host and GPU.",
                  "xferkit");
  parser.require_subcommand(0, 1);
  parser.footer(exit_statuses);
  std::vector<std::string> names;
  for (const command& declared : commands) {
    CLI::App* subparser = parser.add_subcommand(declared.name, declared.summary);
    if (!declared.footer.empty()) subparser->footer(declared.footer);
    for (const option& each : declared.options) declare_option(*subparser, each);
    names.push_back(declared.name);
  }

  argc = hand_over_rest(commands, argc, argv);
  if (const auto ended = parse_arguments(parser, argc, argv)) return *ended;
  for (const command& declared : commands) {
    if (parser.got_subcommand(declared.name)) return declared.run();
  }
  return complain(exit_status::bad_usage,
                  "name a subcommand (" + detail::join(names, ", ") + "); see --help");
}

exit_status status_of(const std::function<exit_status()>& work) {
  try {
    const exit_status status = work();
    if (!std::cout.flush()) throw error(errc::bad_file, "cannot write to standard output");
    return status;
  } catch (const error& failure) {
    return complain(status_for(failure.code()), failure.what());
  } catch (const std::bad_alloc&) {
    return complain(status_for(errc::out_of_memory), "out of memory");
  } catch (const std::exception& failure) {
    return complain(exit_status::check_failed, failure.what());
  }
}

}  // namespace

exit_status run_command_line(const std::vector<command>& commands, int argc,
                             const char* const* argv) {
  return status_of([&] { return parse_and_run(commands, argc, argv); });
}

exit_status run_program(const command& whole, int argc, const char* const* argv) {
  return status_of([&] {
    CLI::App parser(whole.summary, whole.name);
    parser.footer(exit_statuses);
    for (const option& each : whole.options) declare_option(parser, each);
    const auto ended = parse_arguments(parser, argc, argv);
    return ended ? *ended : whole.run();
  });
}

}  // namespace xferkit::cli
