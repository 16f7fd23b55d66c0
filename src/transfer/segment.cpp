#include "transfer/segment.hpp"

#include <algorithm>

#include "platform/trace_range.hpp"
#include "transfer/device_step.hpp"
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
  if (moved.staging == nullptr) {
    moved.host.write(moved.offset + first, count, *moved.partner);
    return 0;
  }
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

}  // namespace

void start_host_step(const segment& moved, direction way, team& workers,
                     std::atomic<std::size_t>& pending) {
  if (!moved.has_host_step()) return;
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
  const bool up = way == direction::up;
  if (moved.step == segment::device_step::prefetch)
    return device.queues->prefetch(on, moved.window, moved.bytes, up);
  if (up && moved.staging != nullptr && moved.partner == nullptr) {
    return moved.codec.queue_decode(*device.queues, on, moved.window, moved.staging, moved.bytes,
                                    filled);
  }
  const copy_side near = moved.staging != nullptr
                             ? copy_side{view(moved.staging)}
                             : copy_side{moved.host, moved.offset, moved.pageable};
  const copy_side far = moved.partner != nullptr
                            ? copy_side{*moved.partner, moved.offset, moved.partner_pageable}
                            : copy_side{view(moved.window)};
  queue_view_copy(device, on, up ? far : near, up ? near : far, moved.bytes, moved.by_kernel);
}

}  // namespace xferkit::detail
