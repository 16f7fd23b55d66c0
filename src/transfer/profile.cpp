#include "transfer/profile.hpp"

#include <algorithm>

#include "platform/host_copy.hpp"
#include "platform/host_limits.hpp"

namespace xferkit::detail {

const profile& host_profile() {
  static const profile read = [] {
    profile made;
    // Where cores share that cache, the system gives the size of the whole.
    if (const std::size_t bytes = core_cache_bytes())
      made.core_cache_bytes = std::clamp(bytes, 512 * kib, 2 * mib);
    made.can_demote = can_demote();
    return made;
  }();
  return read;
}

}  // namespace xferkit::detail
