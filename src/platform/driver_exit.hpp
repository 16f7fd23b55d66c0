#pragma once

namespace xferkit::detail {

/// Keeps the loaded driver from cleaning up in the `exit` of children that are forked from now on.
/// What it would clean up is the parent's, and once any thread has used its per-thread default
/// stream, driver 580 crashes there, before the child's files are flushed. Thread-safe.
void skip_driver_cleanup_in_children();

}  // namespace xferkit::detail
