#include "plan/policies/policy_set.hpp"

#include <xferkit/error.hpp>

#include <utility>

#include "plan/policies/builtin.hpp"
#include "util/text.hpp"

namespace xferkit::detail {

policy_set::policy_set() {
  for (const auto make :
       {make_pageable_policy, make_pinned_policy, make_zero_copy_policy, make_managed_policy,
        make_pipelined_policy, make_mixed_policy, make_hybrid_policy, make_contender_policy}) {
    add(make());
  }
}

void policy_set::add(std::shared_ptr<const policy> added) {
  if (!added) throw error(errc::invalid_argument, "the policy is null");
  std::string name = added->name();
  if (plan(name).policy() != name)
    throw error(errc::invalid_argument, quote(name) + " is not a policy's name");
  for (const member& known : members_) {
    if (known.name == name) {
      throw error(errc::invalid_argument, "there is a policy named " + quote(name) + " already");
    }
  }
  members_.push_back({std::move(name), std::move(added)});
}

const policy& policy_set::of(const plan& chosen) const {
  for (const member& known : members_) {
    if (known.name == chosen.policy()) return *known.rules;
  }
  std::vector<std::string> names;
  names.reserve(members_.size());
  for (const member& known : members_) names.push_back(known.name);
  throw error(errc::invalid_argument,
              "there is no policy " + quote(chosen.policy()) + "; there are " + join(names, ", "));
}

}  // namespace xferkit::detail
