#pragma once

/// Marks what a shared xferkit library exports: the public API, and whatever the public headers,
/// `xferkit::mpi` or `xferkit::tuning` call. Everything else is hidden.
#define XFERKIT_EXPORT __attribute__((visibility("default")))
