#pragma once

#include <string>

namespace xferkit::preload {

/// Where this thread is in a Python script, as lines for `site_counters::text`. Frames of installed
/// packages are left out, unless there are no others. Empty for any other thread.
[[nodiscard]] std::string script_frames();

}  // namespace xferkit::preload
