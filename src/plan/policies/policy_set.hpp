#pragma once

#include <xferkit/policy.hpp>

#include <memory>
#include <string>
#include <vector>

namespace xferkit::detail {

/// A context's policies: the built-in ones, then the user's.
class policy_set {
 public:
  struct member {
    std::string name;
    std::shared_ptr<const policy> rules;
  };

  policy_set();

  /// Throws unless the policy's name is well formed and new.
  void add(std::shared_ptr<const policy> added);

  /// Throws `errc::invalid_argument`, listing the names, if there is no such policy.
  [[nodiscard]] const policy& of(const plan& chosen) const;
  [[nodiscard]] const std::vector<member>& members() const { return members_; }

 private:
  std::vector<member> members_;
};

}  // namespace xferkit::detail
