#include "transfer/blocking_copy.hpp"

#include <new>

#include "memory/pinning.hpp"
#include "transfer/device_step.hpp"
#include "transfer/queued_pipeline.hpp"

namespace xferkit::detail {
namespace {

void take_host_steps(block& taken, direction way, team* helpers) {
  for (const segment& each : taken.segments) start_host_step(each, way, helpers, taken.pending);
  if (helpers != nullptr) helpers->finish(taken.pending);
}

/// A copy between two places on the host is one block, however long it is.
void drain_with_reports(block& taken, team* helpers,
                        const std::function<void(std::size_t)>& meanwhile) {
  constexpr std::size_t bytes_between_reports = 64 * mib;
  std::size_t left = 0;
  for (const segment& each : taken.segments) left += each.has_host_step() ? each.bytes : 0;
  if (!meanwhile || left <= bytes_between_reports)
    return take_host_steps(taken, direction::down, helpers);
  std::size_t done = 0;
  for (const segment& whole : taken.segments) {
    for (std::size_t at = 0; at < whole.bytes; at += bytes_between_reports) {
      segment part = whole;
      part.offset += at;
      if (part.staging != nullptr) part.staging += at;
      part.bytes = std::min(bytes_between_reports, whole.bytes - at);
      part.stepped_together = 1;
      start_host_step(part, direction::down, helpers, taken.pending);
      if (helpers != nullptr) helpers->finish(taken.pending);
      meanwhile(done += part.bytes);
    }
  }
}

}  // namespace

void wait_or_drain(device_link& link, stream_order& order, queue stream) try {
  order.wait_for(stream);
} catch (...) {
  drain_quietly(link, stream);
  throw;
}

void move_in_one_block(transfer& moved, std::byte* pinned, queue stream, linked_device device,
                       stream_order& order, team& helpers,
                       const std::function<void(std::size_t)>& meanwhile) {
  const transfer_shape& shape = moved.shape();
  block_ring up;
  block_ring down;
  up.reset(shape.up, pinned);
  down.reset(shape.down, pinned);
  moved.open_part(0, up.open(0));
  moved.list_downloads(0, down.open(0));
  block& sent = up.cut();
  block& received = down.cut();

  const team::call in_progress(helpers);
  team* const sharing = shape.threads > 1 ? &helpers : nullptr;
  if (sharing != nullptr) {
    helpers.rest(false);
    helpers.employ(shape.threads);
  }
  take_host_steps(sent, direction::up, sharing);
  const bool by_pieces = sent.hands_over_pageable || received.hands_over_pageable;
  auto steady = by_pieces ? hold_pins_steady() : std::shared_lock<std::shared_mutex>();
  step_lister lister(device);
  if (by_pieces) lister.overflow_into(stream);
  const std::size_t unused =
      shape.up.capacity + shape.down.capacity == 0 ? shape.need[memory_kind::pinned] : 0;
  if (unused != 0 && pinned != nullptr) lister.use_table(pinned, unused / sizeof(piece_copy));
  try {
    for (const segment& each : sent.segments) list_device_step(each, direction::up, true, lister);
    for (const segment& each : received.segments)
      list_device_step(each, direction::down, true, lister);
    by_pieces ? lister.add_each(stream) : lister.add_as_one(stream);
  } catch (...) {
    drain_quietly(device.link, stream);
    throw;
  }
  steady = {};
  if (sharing != nullptr && !received.segments.empty()) helpers.call_helpers();
  if (sent.has_device_step || received.has_device_step) wait_or_drain(device.link, order, stream);
  drain_with_reports(received, sharing, meanwhile);
}

void move_behind_flags(transfer& moved, std::byte* pinned, queue stream, linked_device device,
                       stream_order& order, host_stepper& stepper,
                       const std::function<void(std::size_t)>& meanwhile) {
  constexpr double seconds_between_reports = 0.05;
  const std::size_t end_of_rings = moved.shape().need[memory_kind::pinned] - sizeof(transfer_flags);
  auto* const flags =
      new (pinned + round_down(end_of_rings, alignof(transfer_flags))) transfer_flags;
  const auto steps = std::make_shared<host_steps>(moved, flags, stepper.helpers(), true);
  stepper.take_on(steps);
  try {
    driver_backoff pace(stepper.helpers(), device.description.waiting());
    queued_pipeline(device, order).enqueue(*steps, pinned, stream);
    const stream_order::mark end = order.mark_end_of(stream);
    for (stopwatch since_report; !steps->is_released();) {
      const bool advanced = steps->advance_as_caller();
      if (!advanced) static_cast<void>(device.link.reached(*end));  // It throws what has failed.
      pace.end_round(advanced);
      if (!meanwhile || since_report.seconds() < seconds_between_reports) continue;
      meanwhile(steps->bytes_done());
      since_report = {};
    }
    device.link.await(*end);
  } catch (...) {
    steps->release(true);
    drain_quietly(device.link, stream);
    throw;
  }
}

}  // namespace xferkit::detail
