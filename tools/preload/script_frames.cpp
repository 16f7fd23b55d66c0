#include "preload/script_frames.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "preload/counters.hpp"
#include "preload/dlsym.hpp"
#include "util/text.hpp"

namespace xferkit::preload {
namespace {

constexpr std::size_t script_frames_kept = 4;

/// By the function that Python's `faulthandler` uses. It needs no GIL, which a framework releases
/// for a copy, and which could not be taken here without the risk of a deadlock.
std::string python_traceback() {
  static const auto this_thread =
      reinterpret_cast<void* (*)()>(plain_dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"));
  static const auto dump =
      reinterpret_cast<void (*)(int, void*)>(plain_dlsym(RTLD_DEFAULT, "_Py_DumpTraceback"));
  void* const thread = this_thread != nullptr && dump != nullptr ? this_thread() : nullptr;
  if (thread == nullptr) return {};
  std::string text(16384, '\0');
  const int file = ::memfd_create("traceback", MFD_CLOEXEC);
  if (file < 0) return {};
  dump(file, thread);
  text.resize(std::max<ssize_t>(0, ::pread(file, text.data(), text.size(), 0)));
  ::close(file);
  return text;
}

/// Removes what comes before the separator from the text, and gives it.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::size_t end = std::min(text.find(separator), text.size());
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(std::min(end + separator.size(), text.size()));
  return taken;
}

}  // namespace

std::string script_frames() {
  const std::string traceback = python_traceback();
  std::vector<std::string> own;
  std::vector<std::string> installed;
  for (std::string_view rest : detail::split(traceback, '\n')) {
    take_until(rest, "File \"");
    const std::string_view file = take_until(rest, "\", line ");
    const std::string_view line = take_until(rest, " in ");
    if (line.empty()) continue;
    const bool is_installed = file.find("/lib/python") != std::string_view::npos ||
                              file.find("-packages/") != std::string_view::npos ||
                              file.substr(0, 7) == "<frozen";
    (is_installed ? installed : own)
        .push_back(fmt::format("{}{} at {}:{}\n", script_frame_mark, rest, file, line));
  }
  std::vector<std::string>& frames = own.empty() ? installed : own;
  frames.resize(std::min(frames.size(), script_frames_kept));
  return detail::join(frames, "");
}

}  // namespace xferkit::preload
