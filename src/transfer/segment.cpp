#include "transfer/segment.hpp"

#include <algorithm>
#include <limits>

#include "platform/host_copy.hpp"
#include "platform/trace_range.hpp"
#include "transfer/pack.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

void fill_share(const segment& moved, std::size_t first, std::size_t count) {
  const copy_function copy = moved.cache == staging_cache::bypass ? copy_streaming : copy_plainly;
  if (moved.tiles != nullptr) {
    pack_tiles(moved.staging + first, moved.host.at(moved.offset + first),
               moved.tiles + first / tile_bytes, count / tile_bytes, moved.pack_word, copy);
    first += round_down(count, tile_bytes);
    count %= tile_bytes;
  }
  moved.host.for_each_stretch(moved.offset + first, count,
                              [&](const std::byte* from, std::size_t done, std::size_t bytes) {
                                copy(moved.staging + first + done, from, bytes);
                              });
}

void drain_share(const segment& moved, std::size_t first, std::size_t count) {
  copy_function copy =
      moved.cache == staging_cache::bypass ? copy_streaming : copy_streaming_lightly;
  if (!moved.streaming) copy = copy_plainly;
  moved.host.for_each_stretch(moved.offset + first, count,
                              [&](std::byte* to, std::size_t done, std::size_t bytes) {
                                copy(to, moved.staging + first + done, bytes);
                              });
}

template <direction Way>
void run_host_step(const void* work, std::size_t first, std::size_t count) {
  const trace_range traced(Way == direction::up ? "fill" : "drain");
  const auto& moved = *static_cast<const segment*>(work);
  const auto copy = Way == direction::up ? fill_share : drain_share;
  if (moved.cache != staging_cache::demote) return copy(moved, first, count);
  // A tile at a time, while its lines are still in the first-level cache.
  for (std::size_t at = first; at < first + count; at += tile_bytes) {
    std::size_t bytes = std::min(tile_bytes, first + count - at);
    copy(moved, at, bytes);
    if (moved.tiles != nullptr && bytes == tile_bytes) {
      bytes = tile_bytes / moved.pack_word * moved.tiles[at / tile_bytes].packed_bytes;
    }
    demote(moved.staging + at, bytes);
  }
}

void queue_copy(std::byte* host, std::byte* window, std::size_t bytes, direction way, queue on,
                const backend& device) {
  if (way == direction::up) return device.queues->copy(on, window, host, bytes);
  device.queues->copy(on, host, window, bytes);
}

void queue_staged_copy(const segment& moved, direction way, queue on, const backend& device) {
  const std::size_t tiles = moved.tiles == nullptr ? 0 : moved.bytes / tile_bytes;
  const bool any_packed =
      std::any_of(moved.tiles, moved.tiles + tiles,
                  [](const packed_tile& tile) { return tile.packed_bytes != tile.word_bytes; });
  const std::size_t unpacked = any_packed ? tiles * tile_bytes : 0;
  if (any_packed) device.queues->unpack(on, moved.window, moved.staging, moved.tiles, tiles);
  if (unpacked == moved.bytes) return;
  queue_copy(moved.staging + unpacked, moved.window + unpacked, moved.bytes - unpacked, way, on,
             device);
}

// CUDA takes a copy for pinned if its first byte is, and then fails if it leaves the pinned range.
void queue_direct_copy(const segment& moved, direction way, queue on, const backend& device) {
  const auto pinned_ahead = [&](const std::byte* address) {
    return moved.pageable ? device.memory->probe(address).pinned_ahead : 0;
  };
  const view& rows = moved.host;
  const bool pitch_fits = rows.pitch <= std::size_t{std::numeric_limits<int>::max()};
  if (!rows.contiguous() && pitch_fits && pinned_ahead(rows.at(moved.offset)) == 0) {
    const strided host{rows.at(moved.offset), rows.pitch};
    const strided window{moved.window, rows.row_bytes};
    const bool up = way == direction::up;
    return device.queues->copy_rows(on, up ? window : host, up ? host : window, rows.row_bytes,
                                    moved.bytes / rows.row_bytes);
  }
  rows.for_each_stretch(
      moved.offset, moved.bytes, [&](std::byte* host, std::size_t done, std::size_t bytes) {
        for (std::size_t at = 0; at < bytes;) {
          const std::size_t pinned = pinned_ahead(host + at);
          const std::size_t length = pinned == 0 ? bytes - at : std::min(pinned, bytes - at);
          queue_copy(host + at, moved.window + done + at, length, way, on, device);
          at += length;
        }
      });
}

}  // namespace

void start_host_step(const segment& moved, direction way, team& workers,
                     std::atomic<std::size_t>& pending) {
  if (moved.staging == nullptr) return;
  const auto run =
      way == direction::up ? run_host_step<direction::up> : run_host_step<direction::down>;
  if (moved.bytes <= tile_bytes) return run(&moved, 0, moved.bytes);
  const std::size_t share = floor_power_of_two(moved.bytes / workers.employed());
  workers.post(way == direction::up ? urgency::fill : urgency::drain,
               {run, &moved, 0, moved.bytes, &pending}, std::clamp(share, tile_bytes, 128 * kib));
}

void queue_device_step(const segment& moved, direction way, queue on, const backend& device) {
  if (moved.step == segment::device_step::prefetch) {
    device.queues->prefetch(on, moved.window, moved.bytes, way == direction::up);
  } else if (moved.step == segment::device_step::copy) {
    (moved.staging != nullptr ? queue_staged_copy : queue_direct_copy)(moved, way, on, device);
  }
}

}  // namespace xferkit::detail
