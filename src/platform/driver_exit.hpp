#pragma once

#include <functional>

namespace xferkit::detail {

/// Keeps the loaded driver from cleaning up when a child that is forked from now on exits, or ends
/// its thread. What it would clean up is the parent's, and once a thread has used its per-thread
/// default stream, driver 580 crashes there, before the child's files are flushed. Thread-safe.
///
/// The first time, `use_driver` is called on a new thread, to see what the driver keeps for each.
void skip_driver_cleanup_in_children(const std::function<void()>& use_driver);

}  // namespace xferkit::detail
