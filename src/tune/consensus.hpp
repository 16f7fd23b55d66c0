#pragma once

#include <xferkit/export.hpp>

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "plan/decisions/findings.hpp"

namespace xferkit::detail {

/// Gives each process of a group of processes every process's message, the leader's first.
/// Collective.
using exchange_function = std::function<std::vector<std::string>(const std::string& message)>;

/// Keeps the processes that tune together in step. Each method is one exchange, and all must call
/// the same methods in the same order. One that fails says so in place of its next message, and the
/// others then throw `errc::peer_failure`, so none is left waiting. Alone, it does nothing.
class XFERKIT_EXPORT consensus {
 public:
  consensus() = default;
  consensus(exchange_function exchange, std::size_t size)
      : exchange_(std::move(exchange)), size_(size) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool alone() const { return size_ == 1; }

  void wait_for_all();
  [[nodiscard]] double largest(double value);
  [[nodiscard]] bool any(bool value) { return largest(value ? 1 : 0) != 0; }
  [[nodiscard]] std::string leaders(const std::string& text);
  /// The first text that is not empty, if any.
  [[nodiscard]] std::string first_said(const std::string& text);

  /// What any process has found.
  [[nodiscard]] job_findings join(const job_findings& own);

  /// Tells the others of a failure, unless it came from them.
  void abandon(const std::string& cause) noexcept;

 private:
  std::vector<std::string> gather(const std::string& text);

  exchange_function exchange_;
  std::size_t size_ = 1;
  bool over_ = false;
};

}  // namespace xferkit::detail
