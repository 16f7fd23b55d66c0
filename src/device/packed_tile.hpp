#pragma once

#include <cstddef>
#include <cstdint>

namespace xferkit::detail {

/// Data is packed in tiles of this size. A packed tile starts where it would have started unpacked,
/// and the device reads only the bytes that it uses.
inline constexpr std::size_t tile_bytes = std::size_t{16} << 10;

/// How one tile is packed: each word is `base` plus an unsigned number of `packed_bytes`.
struct alignas(16) packed_tile {
  std::uint64_t base;
  std::uint32_t word_bytes;    ///< 4 or 8.
  std::uint32_t packed_bytes;  ///< 0 for a constant tile; `word_bytes` for one left as it was.
};

}  // namespace xferkit::detail
