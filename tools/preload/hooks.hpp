#pragma once

namespace xferkit::preload {

/// Whether this library defines the driver's symbol of that name.
[[nodiscard]] bool is_hooked(const char* symbol) noexcept;

/// A function that stands in for `found`, which has that symbol's name; or `found` itself.
[[nodiscard]] void* hook_for_symbol(const char* symbol, void* found) noexcept;

}  // namespace xferkit::preload
