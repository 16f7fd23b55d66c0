#pragma once

#include "preload/copy_call.hpp"
#include "preload/pin_cache.hpp"

namespace xferkit::preload {

/// Makes the original call with spare pageable memory in place of each concealed side, so that it
/// behaves as if there were no pin. Throws `std::bad_alloc`, before anything is copied.
[[nodiscard]] CUresult copy_through_spare(pin_cache& pins, const copy_list& calls,
                                          original_call original);

}  // namespace xferkit::preload
