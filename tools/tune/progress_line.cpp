#include "tune/progress_line.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <utility>

namespace xferkit::cli {
namespace {

constexpr std::string_view erase_line = "\r\033[K";
constexpr std::chrono::milliseconds redraw_interval{100};

bool errors_go_to_terminal() {
  const char* kind = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t terminal_columns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

progress_line::progress_line(std::string subject)
    : subject_(std::move(subject)), on_terminal_(errors_go_to_terminal()) {}

progress_line::~progress_line() {
  if (on_terminal_) std::cerr << erase_line;
}

void progress_line::show(std::string_view step) {
  const auto now = std::chrono::steady_clock::now();
  if (!on_terminal_ || now < next_redraw_) return;
  next_redraw_ = now + redraw_interval;
  // A line that wraps could not be erased.
  const std::string line = (subject_ + ": ").append(step).substr(0, terminal_columns() - 1);
  std::cerr << std::string(erase_line) + line;
}

}  // namespace xferkit::cli
