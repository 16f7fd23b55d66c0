#include "transfer/codec.hpp"

#include <algorithm>
#include <vector>

#include "transfer/pack.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {

codec codec::packing(std::size_t element_size) {
  codec made;
  made.word_bytes_ = element_size == 8 ? 8 : 4;
  return made;
}

bool codec::can_encode(const view& data, const device_description& device) {
  return data.is_dense() && device.capabilities.mapping && device.runs_own_kernels;
}

std::size_t codec::header_bytes(std::size_t bytes) {
  return bytes / tile_bytes * sizeof(packed_tile);
}

bool codec::shrinks(const view& data, std::size_t offset, std::size_t bytes) const {
  constexpr std::size_t samples = 16;
  const std::size_t tiles = bytes / tile_bytes;
  if (tiles < samples) return false;
  std::vector<std::byte> packed(tile_bytes);
  double kept = 0;
  for (std::size_t sample = 0; sample < samples; ++sample) {
    packed_tile tile{};
    pack_tiles(packed.data(), data.at(offset + tiles * sample / samples * tile_bytes), &tile, 1,
               word_bytes_);
    kept += static_cast<double>(tile.packed_bytes) / tile.word_bytes;
  }
  return kept <= 0.9 * samples;
}

void codec::take_headers(std::byte*& room, const std::byte* window, std::size_t bytes) {
  if (word_bytes_ == 0 || address_of(window) % 16 != 0) return;
  tiles_ = reinterpret_cast<packed_tile*>(room);
  room += header_bytes(bytes);
}

std::size_t codec::encode(std::byte* staging, const view& from, std::size_t offset,
                          std::size_t first, std::size_t count, copy_function copy) const {
  const std::size_t tiled = tiles_ == nullptr ? 0 : round_down(count, tile_bytes);
  from.read(offset + first + tiled, count - tiled, staging + first + tiled, copy);
  if (tiled == 0) return count;
  packed_tile* const tiles = tiles_ + first / tile_bytes;
  pack_tiles(staging + first, from.at(offset + first), tiles, tiled / tile_bytes, word_bytes_,
             copy);
  if (tiled != count) return count;
  return count - tile_bytes + tile_bytes / word_bytes_ * tiles[tiled / tile_bytes - 1].packed_bytes;
}

void codec::list_decoding(step_lister& steps, std::byte* window, const std::byte* staging,
                          std::size_t bytes, bool encoded) const {
  std::size_t tiles = tiles_ == nullptr ? 0 : bytes / tile_bytes;
  const auto shrank = [](const packed_tile& tile) { return tile.packed_bytes != tile.word_bytes; };
  if (encoded && std::none_of(tiles_, tiles_ + tiles, shrank)) tiles = 0;
  if (tiles != 0) steps.list(unpacking{window, staging, tiles_, tiles});
  const std::size_t decoded = tiles * tile_bytes;
  if (decoded != bytes)
    steps.list(dense_copy(window + decoded, staging + decoded, bytes - decoded));
}

}  // namespace xferkit::detail
