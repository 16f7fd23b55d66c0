#pragma once

namespace xferkit::preload {

/// The C library's `dlsym`, as called from this library.
[[nodiscard]] void* plain_dlsym(void* handle, const char* name);

}  // namespace xferkit::preload
