#pragma once

#include <cstddef>

#include "transfer/device_step.hpp"

namespace xferkit::detail {

/// Shrinks staged bytes on the host, and restores them on the device. Encoded bytes start where
/// they would have started as they were, and headers beside the block describe them. What a
/// default-made codec, or one without headers, is given passes through unchanged.
class codec {
 public:
  /// Threads share a segment out in multiples of this.
  static constexpr std::size_t granule = tile_bytes;

  codec() = default;
  /// Packs narrow integers and constant stretches.
  [[nodiscard]] static codec packing(std::size_t element_size);

  [[nodiscard]] static bool can_encode(const view& data, const device_description& device);
  /// The room for the headers of this many staged bytes.
  [[nodiscard]] static std::size_t header_bytes(std::size_t bytes);
  /// Whether a sample of these bytes shrinks enough to be worth it.
  [[nodiscard]] bool shrinks(const view& data, std::size_t offset, std::size_t bytes) const;

  /// Takes headers for one segment from `room`, and moves that past them.
  void take_headers(std::byte*& room, const std::byte* window, std::size_t bytes);

  /// The host's half. Stages the `count` bytes that lie `first` into a segment, whose first byte is
  /// at `offset` in `from`. Returns how far it has written from `staging + first` on.
  std::size_t encode(std::byte* staging, const view& from, std::size_t offset, std::size_t first,
                     std::size_t count, copy_function copy) const;
  /// The device's half. `encoded` says that the host's half has ended, so that bytes which did not
  /// shrink can be left to a copy engine.
  void list_decoding(step_lister& steps, std::byte* window, const std::byte* staging,
                     std::size_t bytes, bool encoded) const;

 private:
  std::size_t word_bytes_ = 0;
  packed_tile* tiles_ = nullptr;
};

}  // namespace xferkit::detail
