#pragma once

#include <xferkit/error.hpp>
#include <xferkit/export.hpp>

#include <pthread.h>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

namespace xferkit::detail {

/// An environment variable, unless it is unset or empty.
[[nodiscard]] XFERKIT_EXPORT std::optional<std::string> environment_text(const char* name);
/// These throw `errc::invalid_argument`, naming the variable, if it does not parse.
[[nodiscard]] std::optional<std::size_t> environment_size(const char* name);
[[nodiscard]] XFERKIT_EXPORT std::optional<std::size_t> environment_count(const char* name);
[[nodiscard]] std::optional<bool> environment_switch(const char* name);
template <class Value>
[[nodiscard]] std::optional<Value> parse_variable(const char* name,
                                                  Value (*parse)(std::string_view)) {
  const auto text = environment_text(name);
  if (!text) return std::nullopt;
  try {
    return parse(*text);
  } catch (const error& failure) {
    throw error(failure.code(), std::string(name) + ": " + failure.cause());
  }
}

/// Writes a line to standard error, the first time that this process has one about `subject`.
XFERKIT_EXPORT void warn_once(const std::string& subject, const std::string& message);

/// Remembers the process that made it. A forked child has neither its parent's threads nor a
/// working CUDA, so it must leave inherited objects alone.
class process_mark {
 public:
  process_mark();
  [[nodiscard]] bool forked() const noexcept;

 private:
  unsigned generation_;
};

/// Holds `pthread_cancel` off, as CUDA's own calls do. The thread is cancelled at its next
/// cancellation point afterwards.
class uncancellable {
 public:
  uncancellable() noexcept { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  uncancellable(const uncancellable&) = delete;
  uncancellable& operator=(const uncancellable&) = delete;
  ~uncancellable() { ::pthread_setcancelstate(before_, nullptr); }

 private:
  int before_ = 0;
};

class stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace xferkit::detail
