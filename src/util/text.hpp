#pragma once

#include <xferkit/export.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace xferkit::detail {

[[nodiscard]] std::string_view trim(std::string_view text);

/// The trimmed parts between separators; an empty text has one empty part.
[[nodiscard]] XFERKIT_EXPORT std::vector<std::string_view> split(std::string_view text,
                                                                 char separator);

[[nodiscard]] XFERKIT_EXPORT std::string join(const std::vector<std::string>& parts,
                                              std::string_view separator);

[[nodiscard]] std::string lower_case(std::string_view text);

/// Sixteen lower-case hexadecimal digits.
[[nodiscard]] std::string hex_text(std::uint64_t value);

/// A user's text for a message: in quotes, with control characters escaped, and cut if very long.
[[nodiscard]] XFERKIT_EXPORT std::string quote(std::string_view text);

}  // namespace xferkit::detail
