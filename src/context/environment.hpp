#pragma once

#include <functional>

#include "platform/fingerprint.hpp"
#include "run/engine.hpp"

namespace xferkit::detail {

/// Keeps the link busy both ways for `seconds`, and calls `observe` again and again meanwhile,
/// until it returns false. The caller holds the context's turn. Throws as transfers do.
void load_link(engine& machine, double seconds, const std::function<bool()>& observe);

/// Every key of `environment`. `loaded` is the link as it was seen during a transfer.
[[nodiscard]] fingerprint describe_machine(const device_description& device, std::size_t threads,
                                           link_state loaded);

}  // namespace xferkit::detail
