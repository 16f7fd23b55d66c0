#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace xferkit::cli {

/// One line on standard error that is rewritten as work goes on, and erased with this object.
/// It shows nothing unless standard error is a terminal.
class progress_line {
 public:
  explicit progress_line(std::string subject);
  progress_line(const progress_line&) = delete;
  progress_line& operator=(const progress_line&) = delete;
  ~progress_line();

  /// Redraws at most a few times a second, so it is cheap to call between timed samples.
  void show(std::string_view step);

 private:
  std::string subject_;
  bool on_terminal_;
  std::chrono::steady_clock::time_point next_redraw_;
};

}  // namespace xferkit::cli
