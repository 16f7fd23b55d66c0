#pragma once

#include <xferkit/export.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace xferkit::detail {

/// Text that is safe on a terminal: control characters and bytes that are not UTF-8 read `\xNN`.
[[nodiscard]] XFERKIT_EXPORT std::string printable(std::string_view text);

/// Breaks UTF-8 text into lines of at most `width` bytes, so of no more columns, at spaces where it
/// can. `width` is at least 4.
[[nodiscard]] std::vector<std::string_view> wrap(std::string_view text, std::size_t width);

/// Any text, made printable and wrapped to `width`, with `lead` before the first line and as many
/// spaces before the others. Each line ends with a newline.
[[nodiscard]] std::string hanging(std::string lead, std::string_view text, std::size_t width);

}  // namespace xferkit::detail
