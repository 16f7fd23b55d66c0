#pragma once

#include "preload/copy_call.hpp"

namespace xferkit::preload {

/// For estimates only.
inline constexpr double link_bytes_a_second = 50e9;

/// What has been found out about a call's copies, and what became of them.
struct copy_record {
  std::size_t bytes = 0;
  heading way = heading::unstated;
  /// All go that way between a device and one kind of the host's memory, as declared.
  bool located = false;
  bool crosses = true;  ///< Whether any goes between the host and a device, for all that is known.
  bool pageable = false;   ///< They are located, and all of the host's memory is pageable.
  bool concealed = false;  ///< Whether any side is.

  route taken = route::small;
  /// The stream's earlier work had ended before they began, and their own time is known.
  bool waited = false;
  double waited_seconds = 0;
  double unfinished_seconds = 0;  ///< What the driver is expected to take after the call.
};

/// Asks the driver where the sides lie. Of a batch's small pieces it takes one in each
/// `least_examined_bytes`, unless `every_piece` is set, as it must be before any is touched.
void locate(const copy_list& calls, copy_record& record, bool every_piece = false) noexcept;

/// Waits for the stream's earlier work, and says whether that has ended. Unless the driver would
/// wait too, it soon gives up: the work may be waiting for this thread.
[[nodiscard]] bool wait_for_turn(const copy_list& calls, copy_record& record, bool driver_would);

/// Stages the copies or makes the original call, whose errors are the only ones. `locate` must have
/// been called for as many as `least_examined_bytes`. Only the original call shows the driver a
/// concealed side.
[[nodiscard]] CUresult route_copies(const copy_list& calls, original_call original,
                                    copy_record& record);

}  // namespace xferkit::preload
