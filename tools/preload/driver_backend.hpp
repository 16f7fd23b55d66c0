#pragma once

// The seam under the mover, on the driver API. It has what a blocking, staged copy needs; the rest
// throws `errc::unsupported`. The calling thread has the context current already.

#include "device/backend.hpp"
#include "preload/copy_call.hpp"

namespace xferkit::preload {

/// What the backend must know beyond the seam's arguments.
struct backend_state {
  /// The copy in progress. All queues stand for its stream, and the mover's windows count densely
  /// from the base of its device side, whatever the pitch there.
  const copy_call* call = nullptr;
  heading way = heading::up;
  bool lost = false;  ///< The context has ended, and with it all events and registrations.
};

/// For the current context. `state` must outlive the result.
[[nodiscard]] detail::backend open_driver_backend(const backend_state& state);

}  // namespace xferkit::preload
