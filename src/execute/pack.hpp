#pragma once

#include <cstddef>

#include "backend/packed_tile.hpp"

namespace xferkit::detail {

[[nodiscard]] constexpr std::size_t pack_word_for(std::size_t element_size) {
  return element_size == 8 ? 8 : 4;
}

/// Writes `count` tiles of words of `word_bytes` (4 or 8) to `to`, each as narrow as its range of
/// values allows, and says how in `tiles`. Lossless for any bytes.
void pack_tiles(std::byte* to, const std::byte* from, packed_tile* tiles, std::size_t count,
                std::size_t word_bytes);

}  // namespace xferkit::detail
