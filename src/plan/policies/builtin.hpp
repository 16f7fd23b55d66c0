#pragma once

#include <xferkit/policy.hpp>

#include <memory>

namespace xferkit::detail {

[[nodiscard]] std::shared_ptr<const policy> make_pageable_policy();
[[nodiscard]] std::shared_ptr<const policy> make_pinned_policy();
[[nodiscard]] std::shared_ptr<const policy> make_zero_copy_policy();
[[nodiscard]] std::shared_ptr<const policy> make_managed_policy();
[[nodiscard]] std::shared_ptr<const policy> make_pipelined_policy();
[[nodiscard]] std::shared_ptr<const policy> make_mixed_policy();
[[nodiscard]] std::shared_ptr<const policy> make_hybrid_policy();
[[nodiscard]] std::shared_ptr<const policy> make_contender_policy();

}  // namespace xferkit::detail
