#pragma once

#include "preload/pin_cache.hpp"
#include "preload/router.hpp"

namespace xferkit::preload {

/// `route_copies` under `--pin`, for every copy of any size. It pins what has earned that, and lets
/// the driver use a pin only where the call still behaves as one of pageable memory.
[[nodiscard]] CUresult copy_beside_pins(pin_cache& pins, const copy_list& calls,
                                        original_call original, copy_record& record) noexcept;

}  // namespace xferkit::preload
