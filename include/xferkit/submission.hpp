#pragma once

#include <xferkit/export.hpp>

#include <memory>
#include <utility>

namespace xferkit {

namespace detail {
class submitted_run;
}

/// A run that `context::submit` has started. Leave the job's buffers alone until `wait` returns.
/// Destroying or overwriting it waits too, but drops any error.
class [[nodiscard]] submission {
 public:
  /// Stands for no run, and is ready.
  submission() = default;
  submission(submission&& other) noexcept = default;
  XFERKIT_EXPORT submission& operator=(submission&& other) noexcept;
  submission(const submission&) = delete;
  submission& operator=(const submission&) = delete;
  XFERKIT_EXPORT ~submission();

  /// Whether `wait` would return at once.
  [[nodiscard]] XFERKIT_EXPORT bool ready() const;

  /// Blocks until the results are back, and throws what `run` would have thrown, once.
  XFERKIT_EXPORT void wait();

 private:
  friend class context;
  explicit submission(std::shared_ptr<detail::submitted_run> run) : run_(std::move(run)) {}

  std::shared_ptr<detail::submitted_run> run_;
};

}  // namespace xferkit
