#include <fmt/format.h>

#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "launch/launch.hpp"
#include "platform/host_limits.hpp"
#include "report/run_report.hpp"
#include "run/supervise.hpp"
#include "util/atomic_file.hpp"
#include "util/process.hpp"
#include "util/text.hpp"
#include "util/units.hpp"

namespace xferkit::cli {
namespace {

/// `run.json` becomes `run.3.json` on rank 3, so that the ranks do not replace each other's file.
std::string path_for_this_rank(const std::string& path) {
  namespace fs = std::filesystem;
  if (fs::exists(path) && !fs::is_regular_file(path)) return path;
  for (const char* variable : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (const auto rank = detail::environment_count(variable)) {
      const std::string extension = fs::path(path).extension();
      return fs::path(path).replace_extension(fmt::format(".{}{}", *rank, extension));
    }
  }
  return path;
}

class preloaded_run {
 public:
  std::vector<option> options() {
    using text = const std::string&;
    return {
        {"program", "-- PROGRAM [ARGUMENT...]", "The program to run, after --",
         [](text word) {
           throw error(errc::invalid_argument,
                       "put -- before the program: xferkit run -- " + detail::quote(word));
         },
         option::given::repeatedly},
        {"--analyse", "", "Also find wasted copies, by call site; this slows the program",
         [this](text) { settings_.analyse = true; }},
        {"--pin", "", "Pin the arrays that the program copies again and again",
         [this](text) { pin_ = true; }},
        {"--pin-limit", "SIZE",
         "Like --pin, and pin at most this much (default: 1/8 of the memory)",
         [this](text size) { pin_limit_ = detail::parse_size(size); }},
        {"--quiet", "", "Print no summary", [this](text) { quiet_ = true; }},
        output_.json_option(),
    };
  }

  void set_program(std::vector<std::string> words) { program_ = std::move(words); }

  exit_status execute() const {
    if (program_.empty()) {
      throw error(errc::invalid_argument, "name a program: xferkit run -- PROGRAM [ARGUMENT...]");
    }
    // The library reads these later, when it can only warn.
    static_cast<void>(detail::environment_size("XFERKIT_PINNED_LIMIT"));
    static_cast<void>(detail::choose_threads(0, detail::choose_cpus({})));
    const bool to_file = output_.wants_json() && output_.json_path() != "-";
    const std::string path = to_file ? path_for_this_rank(*output_.json_path()) : "";
    run::settings chosen = settings_;
    chosen.pin_limit = pin_limit_.value_or(pin_ ? detail::usable_memory() / 8 : 0);
    try {
      const run::outcome seen = run::supervise(program_, chosen);
      if (!quiet_) std::cerr << render::as_text(seen, render::detail_level::brief);
      if (to_file) {
        detail::write_file_atomically(path, to_json_text(seen));
      } else {
        output_.write_json(to_json_text(seen));
      }
      return static_cast<exit_status>(imitate(seen.ending));
    } catch (const launch::start_failure& failure) {
      return static_cast<exit_status>(failure.report(program_.front()));
    }
  }

 private:
  std::vector<std::string> program_;
  run::settings settings_;
  bool pin_ = false;
  std::optional<std::size_t> pin_limit_;
  bool quiet_ = false;
  output output_;
};

}  // namespace

command run_command() {
  const auto state = std::make_shared<preloaded_run>();
  command declared{"run", "Speed up an unmodified CUDA program's copies, and find wasted ones",
                   "The summary goes to standard error, and the exit status is the program's.",
                   state->options(), [state] { return state->execute(); }};
  declared.accept_rest = [state](std::vector<std::string> words) {
    state->set_program(std::move(words));
  };
  return declared;
}

}  // namespace xferkit::cli
