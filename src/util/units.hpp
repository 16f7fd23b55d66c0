#pragma once

#include <xferkit/export.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace xferkit::detail {

inline constexpr std::size_t kib = std::size_t{1} << 10;
inline constexpr std::size_t mib = std::size_t{1} << 20;
inline constexpr std::size_t gib = std::size_t{1} << 30;

// Nothing here depends on the locale.

/// The finite decimal number that is all of `text`, such as `-1.5` or `2e3`, if it is one.
[[nodiscard]] XFERKIT_EXPORT std::optional<double> read_number(std::string_view text);

/// Reads a size as people type it. `k`, `m`, `g`, `t` and `KiB` to `TiB` are powers of 1024; `kB`
/// to `TB` are powers of 1000. Case does not matter. Throws `errc::invalid_argument`.
[[nodiscard]] XFERKIT_EXPORT std::size_t parse_size(std::string_view text);

/// Reads a whole number in decimal digits. Throws `errc::invalid_argument`.
[[nodiscard]] XFERKIT_EXPORT std::size_t parse_count(std::string_view text);

/// Text that parses back to exactly `bytes`: `4MiB`, `1500B`.
[[nodiscard]] std::string exact_size(std::size_t bytes);

/// For reading: `256 MiB`, `1.46 KiB`.
[[nodiscard]] std::string readable_size(std::size_t bytes);

/// For reading: `12.3 us`, `5.91 ms`, `1.20 s`.
[[nodiscard]] std::string readable_seconds(double seconds);

[[nodiscard]] std::string fixed_point(double value, int decimals);

}  // namespace xferkit::detail
