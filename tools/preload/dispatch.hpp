#pragma once

#include "preload/copy_call.hpp"

namespace xferkit::preload {

/// Makes a program's copies in the fastest way that it cannot tell from its own call, and counts
/// them. Every error is the original call's.
[[nodiscard]] CUresult dispatch(const copy_list& calls, original_call original) noexcept;

}  // namespace xferkit::preload
