#pragma once

#include <cstddef>
#include <functional>
#include <iosfwd>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "cli/command_line.hpp"
#include "cli/output.hpp"

namespace xferkit::harness {

/// One line of output.
struct figures {
  double seconds = 0;  ///< In a comparison, xferkit's side.
  std::map<std::string, double> counters;
  std::string label;
  std::size_t bytes = 0;  ///< If not 0, the line gives a rate too.
};

struct bench_case {
  std::string name;
  /// Takes all its samples. It throws if a call fails or a result is wrong.
  std::function<figures()> run;
};

/// A case throws this to say why it has no figures, without failing the program.
struct not_applicable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Selects, runs and reports a list of cases, through Google Benchmark. That library's state is
/// global, so a process has one session.
class session {
 public:
  /// A program's own options, followed by `--json` and Google Benchmark's flags. They refer to this
  /// object.
  [[nodiscard]] std::vector<cli::option> options(std::vector<cli::option> own);

  /// Whether the flags ask only for the cases' names.
  [[nodiscard]] bool only_lists() const { return only_lists_; }
  [[nodiscard]] bool selects(const std::string& name) const;

  /// `context` goes into the results, and `conclude` prints what follows the cases' lines.
  /// Throws `errc::invalid_argument` if no case is selected.
  [[nodiscard]] cli::exit_status run(const std::vector<bench_case>& cases,
                                     const std::map<std::string, std::string>& context,
                                     const std::function<void(std::ostream&)>& conclude);

 private:
  /// One of Google Benchmark's flags. A `value` with bars in it lists the choices.
  cli::option passed_on(const std::string& name, const std::string& value, const std::string& help,
                        std::function<void(const std::string&)> inspect = nullptr);
  void hand_over_flags();

  cli::output output_;
  /// Google Benchmark keeps a pointer to the first.
  std::vector<std::string> flags_{"xferkit", "--benchmark_time_unit=us"};
  std::string filter_;
  std::string format_ = "console";
  std::string file_format_;
  bool writes_file_ = false;
  bool only_lists_ = false;
};

}  // namespace xferkit::harness
