#pragma once

// What the engine needs to know about an `xk_type`.

#include <xferkit/xferkit.h>
#include <xferkit/detail/declaration.hpp>

#include <cstddef>
#include <memory>
#include <string>

namespace xferkit::c {

[[nodiscard]] bool is_type(xk_type type) noexcept;
[[nodiscard]] bool is_integer(xk_type type) noexcept;
[[nodiscard]] bool is_signed_integer(xk_type type) noexcept;
[[nodiscard]] constexpr std::size_t size_of(xk_type type) noexcept {
  return (type ^ XK_BYTES(0)) >> 4;
}

/// For messages, in words that suit Fortran too.
[[nodiscard]] std::string name_of(xk_type type);
[[nodiscard]] detail::element_type element_of(xk_type type);

// These two throw if the type does not allow it.
[[nodiscard]] detail::tolerance tolerance_of(xk_type type, double relative, double absolute);
/// For a buffer whose role is one of the reductions.
[[nodiscard]] std::shared_ptr<const detail::reduction> reduction_of(const xk_buffer& buffer,
                                                                    xk_type type, void* user);

}  // namespace xferkit::c
