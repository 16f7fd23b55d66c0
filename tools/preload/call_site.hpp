#pragma once

#include "preload/counters.hpp"

namespace xferkit::preload {

/// The counters for the calling thread's stack, which all processes share. Null if no slot is left.
[[nodiscard]] site_counters* current_site(shared_counters& counters);

}  // namespace xferkit::preload
