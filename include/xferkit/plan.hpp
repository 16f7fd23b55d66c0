#pragma once

#include <xferkit/export.hpp>

#include <cstddef>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace xferkit {

/// A policy's name and its settings, written `policy` or `policy:key=value,key=value`.
///
/// Names and keys are letters, digits, `_` and `-`; values may also hold `.`, `+`, `/` and inner
/// spaces. What the settings mean is up to the policy, which checks them when the plan is run.
/// Everything here that fails throws `error` with `errc::invalid_argument`.
class XFERKIT_EXPORT plan {
 public:
  /// No plan: `policy()` is empty.
  plan() = default;
  /// The same as `parse`.
  explicit plan(std::string_view text);

  [[nodiscard]] static plan parse(std::string_view text) { return plan(text); }
  /// Text that parses to an equal plan, with the keys in alphabetical order.
  [[nodiscard]] std::string text() const;

  [[nodiscard]] const std::string& policy() const noexcept { return policy_; }

  /// A setting's value, if it is set. `bytes` reads sizes such as `4MiB`, `256k` and `1.5 GB`.
  [[nodiscard]] std::optional<std::string> setting(std::string_view key) const;
  [[nodiscard]] std::optional<std::size_t> number(std::string_view key) const;
  [[nodiscard]] std::optional<std::size_t> bytes(std::string_view key) const;

  /// Throws if the plan has a setting that is not among `keys`.
  void allow_only(std::initializer_list<std::string_view> keys) const;

  /// A copy with one setting changed.
  [[nodiscard]] plan with(std::string_view key, std::string_view value) const;
  [[nodiscard]] plan with_number(std::string_view key, std::size_t value) const;
  [[nodiscard]] plan with_bytes(std::string_view key, std::size_t value) const;
  [[nodiscard]] plan without(std::string_view key) const;

  friend bool operator==(const plan& a, const plan& b) {
    return a.policy_ == b.policy_ && a.settings_ == b.settings_;
  }
  friend bool operator!=(const plan& a, const plan& b) { return !(a == b); }

 private:
  std::string policy_;
  std::vector<std::pair<std::string, std::string>> settings_;  // Sorted by key.
};

XFERKIT_EXPORT std::ostream& operator<<(std::ostream& stream, const plan& value);

}  // namespace xferkit
