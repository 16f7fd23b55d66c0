#pragma once

#include <cstddef>

#include "device/packed_tile.hpp"
#include "platform/host_copy.hpp"

namespace xferkit::detail {

/// Writes `count` tiles of words of `word_bytes` (4 or 8) to `to`, each as narrow as its range of
/// values allows, and says how in `tiles`. Tiles that do not pack go through `copy`.
void pack_tiles(std::byte* to, const std::byte* from, packed_tile* tiles, std::size_t count,
                std::size_t word_bytes, copy_function copy = copy_plainly);

}  // namespace xferkit::detail
