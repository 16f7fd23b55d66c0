#pragma once

#include <optional>

#include "preload/router.hpp"
#include "preload/transfer_timer.hpp"

namespace xferkit::preload {

/// Looks for waste in one call's copies, and counts it for the calling site. Make it before them.
class analysed_call {
 public:
  analysed_call(const copy_list& calls, shared_counters& counters) noexcept;

  /// After they have succeeded.
  void finish(copy_record record, double seconds) noexcept;

 private:
  const copy_list& calls_;
  shared_counters& counters_;
  std::optional<transfer_timer> timer_;
};

/// Copies that a kernel of this thread lies between cannot be merged.
void note_launch() noexcept;

}  // namespace xferkit::preload
