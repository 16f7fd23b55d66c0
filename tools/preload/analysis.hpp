#pragma once

#include "preload/copy_call.hpp"

namespace xferkit::preload {

/// Looks for waste in a copy that has succeeded, and counts it for the calling site. `readable`:
/// the host's side holds the copied bytes now.
void analyse(const copy_call& call, heading way, bool readable, double seconds,
             shared_counters& counters);

}  // namespace xferkit::preload
