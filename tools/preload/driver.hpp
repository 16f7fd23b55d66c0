#pragma once

#include "device/driver/driver.hpp"

namespace xferkit::preload {

// driver.cpp also gives the copy engine the driver's own functions, past every hook.

/// What a program would reach by this name without this library, or null. It loads nothing.
[[nodiscard]] void* next_definition(const char* name);

/// The same for a call that has been made, which may have been meant for a stub that loads the
/// driver on demand.
[[nodiscard]] void* next_definition_or_load(const char* name);

}  // namespace xferkit::preload
