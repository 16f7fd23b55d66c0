#include "transfer/segment.hpp"

#include <algorithm>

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
  if (moved.staging == nullptr) {
    const std::size_t offset = moved.offset + first;
    moved.host.write(offset, count, *moved.partner, offset + moved.partner_lead);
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

/// `first` and `count` are in structs.
template <direction Way>
void run_shared_step(const void* work, std::size_t first, std::size_t count) {
  const auto* const fields = static_cast<const segment*>(work);
  const std::size_t cached = divide_up(16 * kib, length_of(fields->host.box().axes[0].stride));
  for (std::size_t at = first; at < first + count; at += cached) {
    for (const segment* each = fields; each != fields + fields->stepped_together; ++each) {
      const std::size_t run = each->host.box().run;
      run_host_step<Way>(each, at * run, std::min(cached, first + count - at) * run);
    }
  }
}

bool are_fields_of_the_same_structs(const segment& a, const segment& b) {
  const auto is_whole_fields = [](const segment& each) {
    const strided_box& box = each.host.box();
    return each.staging != nullptr && box.axes.size() == 1 && each.offset % box.run == 0 &&
           each.bytes % box.run == 0;
  };
  if (!is_whole_fields(a) || !is_whole_fields(b)) return false;
  const std::size_t stride = a.host.box().axes[0].stride;
  const std::uintptr_t first = address_of(a.host.at(a.offset));
  const std::uintptr_t second = address_of(b.host.at(b.offset));
  return stride == b.host.box().axes[0].stride &&
         std::min(first - second, second - first) < length_of(stride) &&
         a.bytes / a.host.box().run == b.bytes / b.host.box().run;
}

}  // namespace

void step_fields_together(std::vector<segment>& segments) {
  for (std::size_t leader = 0, i = 1; i < segments.size(); ++i) {
    if (are_fields_of_the_same_structs(segments[leader], segments[i])) {
      ++segments[leader].stepped_together;
      segments[i].stepped_together = 0;
    } else {
      leader = i;
    }
  }
}

void start_host_step(const segment& moved, direction way, team* workers,
                     std::atomic<std::size_t>& pending) {
  if (!moved.has_host_step() || moved.stepped_together == 0) return;
  const bool up = way == direction::up;
  const bool shared = moved.stepped_together > 1;
  auto run = up ? run_host_step<direction::up> : run_host_step<direction::down>;
  if (shared) run = up ? run_shared_step<direction::up> : run_shared_step<direction::down>;
  const std::size_t unit = shared ? moved.host.box().run : 1;
  if (workers == nullptr || moved.bytes <= codec::granule)
    return run(&moved, 0, moved.bytes / unit);
  // A copy waits for its last share, so it takes smaller ones in case a helper is late.
  const std::size_t share =
      floor_power_of_two(moved.bytes / workers->employed() / (moved.partner != nullptr ? 2 : 1));
  workers->post(up ? urgency::fill : urgency::drain, {run, &moved, 0, moved.bytes / unit, &pending},
                divide_up(std::clamp(share, codec::granule, 128 * kib), unit));
}

void list_device_step(const segment& moved, direction way, bool filled, step_lister& steps) {
  if (moved.step == segment::device_step::none) return;
  const bool up = way == direction::up;
  if (moved.step == segment::device_step::prefetch)
    return steps.list(migration{moved.window, moved.bytes, up});
  if (up && moved.staging != nullptr && moved.partner == nullptr)
    return moved.codec.list_decoding(steps, moved.window, moved.staging, moved.bytes, filled);
  if (const widened_box* const widened = moved.widened) {
    const std::size_t first = widened->wanted_before(moved.offset);
    const std::size_t bytes = widened->wanted_before(moved.offset + moved.bytes) - first;
    const view staged = view(widened->wanted).moved_to(moved_by(moved.staging, 0 - moved.offset));
    if (bytes != 0)
      steps.copy({*moved.partner, moved.partner_lead + first}, {staged, first}, bytes, true);
    return;
  }
  const copy_side near = moved.staging != nullptr
                             ? copy_side{view(moved.staging)}
                             : copy_side{moved.host, moved.offset, moved.pageable};
  const copy_side far = moved.partner != nullptr
                            ? copy_side{*moved.partner, moved.offset + moved.partner_lead}
                            : copy_side{view(moved.window)};
  steps.copy(up ? far : near, up ? near : far, moved.bytes, moved.by_kernel);
}

}  // namespace xferkit::detail
