#include "transfer/segment.hpp"

#include <algorithm>
#include <limits>

#include "memory/pinning.hpp"
#include "platform/trace_range.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

// Both return how many of the staged bytes they have touched.

std::size_t fill_share(const segment& moved, std::size_t first, std::size_t count) {
  const copy_function copy = moved.cache == staging_cache::bypass ? copy_streaming : copy_plainly;
  return moved.codec.encode(moved.staging, moved.host, moved.offset, first, count, copy);
}

std::size_t drain_share(const segment& moved, std::size_t first, std::size_t count) {
  copy_function copy =
      moved.cache == staging_cache::bypass ? copy_streaming : copy_streaming_lightly;
  if (!moved.streaming) copy = copy_plainly;
  moved.host.write(moved.offset + first, count, moved.staging + first, copy);
  return count;
}

template <direction Way>
void run_host_step(const void* work, std::size_t first, std::size_t count) {
  const trace_range traced(Way == direction::up ? "fill" : "drain");
  const auto& moved = *static_cast<const segment*>(work);
  const auto copy = Way == direction::up ? fill_share : drain_share;
  if (moved.cache != staging_cache::demote) return static_cast<void>(copy(moved, first, count));
  // A little at a time, while its lines are still in the first-level cache.
  for (std::size_t at = first; at < first + count; at += codec::granule) {
    demote(moved.staging + at, copy(moved, at, std::min(codec::granule, first + count - at)));
  }
}

/// Queues the start of what is left of a direct copy, and returns its length. CUDA takes a copy for
/// pinned if its first byte is, and then fails if it leaves the pinned range.
std::size_t queue_direct_piece(const segment& moved, std::size_t done, direction way, queue on,
                               const backend& device) {
  const bool up = way == direction::up;
  std::byte* const host = moved.host.at(moved.offset + done);
  std::byte* const window = moved.window + done;
  std::size_t bytes = moved.bytes - done;
  const std::size_t pinned = moved.pageable ? device.memory->probe(host).pinned_ahead : 0;
  if (const auto& rows = moved.host.gaps()) {
    const std::size_t into_row = (moved.offset + done) % rows->bytes;
    if (into_row == 0 && pinned == 0 &&
        rows->pitch <= std::size_t{std::numeric_limits<int>::max()}) {
      const strided outer{host, rows->pitch};
      const strided dense{window, rows->bytes};
      device.queues->copy_rows(on, up ? dense : outer, up ? outer : dense, rows->bytes,
                               bytes / rows->bytes);
      return bytes;
    }
    bytes = std::min(bytes, rows->bytes - into_row);
  }
  if (pinned != 0) bytes = std::min(bytes, pinned);
  device.queues->copy(on, up ? window : host, up ? host : window, bytes);
  return bytes;
}

void queue_direct_copy(const segment& moved, direction way, queue on, const backend& device) {
  for (std::size_t done = 0; done < moved.bytes;) {
    const auto steady = moved.pageable ? hold_pins_steady() : std::shared_lock<std::shared_mutex>();
    done += queue_direct_piece(moved, done, way, on, device);
  }
}

}  // namespace

void start_host_step(const segment& moved, direction way, team& workers,
                     std::atomic<std::size_t>& pending) {
  if (moved.staging == nullptr) return;
  const auto run =
      way == direction::up ? run_host_step<direction::up> : run_host_step<direction::down>;
  if (moved.bytes <= codec::granule) return run(&moved, 0, moved.bytes);
  const std::size_t share = floor_power_of_two(moved.bytes / workers.employed());
  workers.post(way == direction::up ? urgency::fill : urgency::drain,
               {run, &moved, 0, moved.bytes, &pending},
               std::clamp(share, codec::granule, 128 * kib));
}

void queue_device_step(const segment& moved, direction way, queue on, const backend& device,
                       bool filled) {
  if (moved.step == segment::device_step::none) return;
  if (moved.step == segment::device_step::prefetch) {
    device.queues->prefetch(on, moved.window, moved.bytes, way == direction::up);
  } else if (moved.staging == nullptr) {
    queue_direct_copy(moved, way, on, device);
  } else if (way == direction::up) {
    moved.codec.queue_decode(*device.queues, on, moved.window, moved.staging, moved.bytes, filled);
  } else {
    device.queues->copy(on, moved.staging, moved.window, moved.bytes);
  }
}

}  // namespace xferkit::detail
