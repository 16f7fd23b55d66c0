#include "transfer/copier.hpp"

#include <driver_types.h>

#include <algorithm>
#include <cstring>

#include "memory/pinning.hpp"
#include "transfer/staging.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

// Below this, even threads that are awake save little.
constexpr std::size_t threaded_copy_bytes = 1 * mib;

}  // namespace

bool copier::request::stays_on_host() const {
  return is_on_host(source) && is_on_host(target);
}

std::optional<direction> copier::request::staged_way() const {
  if (stays_on_host()) return std::nullopt;
  if (source == memory_kind::pageable) return direction::up;
  return target == memory_kind::pageable ? std::optional(direction::down) : std::nullopt;
}

copier::request copier::locate(void* to, const void* from, std::size_t bytes) const {
  return {static_cast<std::byte*>(to), static_cast<std::byte*>(const_cast<void*>(from)), bytes,
          locate_bytes(*device_.memory, to, bytes).kind,
          locate_bytes(*device_.memory, from, bytes).kind};
}

// Waking the workers takes as long as copying a few mebibytes, so it must pay within this copy, or
// within the loop of copies that this one seems to be part of.
bool copier::is_worth_threads(std::size_t bytes) const {
  if (bytes < threaded_copy_bytes || helpers_.size() == 1) return false;
  return bytes >= (helpers_.size() >= 4 ? 4 * mib : 16 * mib) || helpers_.is_awake() ||
         (since_plain_copy_ && since_plain_copy_->seconds() < 100e-6);
}

void copier::copy(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  order_.refuse_capture(queue::legacy);
  if (!is_worth_threads(bytes)) {
    try {
      const auto steady = hold_pins_steady();
      device_.queues->copy_now(to, from, bytes);
      if (bytes >= threaded_copy_bytes) since_plain_copy_.emplace();
      return;
    } catch (const error& failure) {
      // This is how CUDA refuses memory that is only partly pinned.
      if (failure.details().cuda_status != cudaErrorInvalidValue) throw;
    }
  }
  copy_located(locate(to, from, bytes), true);
}

void copier::copy_unordered(void* to, const void* from, std::size_t bytes) {
  if (bytes != 0) copy_located(locate(to, from, bytes), false);
}

void copier::copy_located(const request& asked, bool like_memcpy) {
  const auto way = asked.staged_way();
  const bool has_device =
      asked.source == memory_kind::device || asked.target == memory_kind::device;
  const bool has_room = budget_.limit(memory_kind::pinned) >= least_staging_budget;
  const bool stages = way && has_device && has_room && is_worth_threads(asked.bytes);
  if (!stages && !asked.stays_on_host()) return copy_by_ranges(asked, like_memcpy);
  if (like_memcpy) order_.wait_for_blocking_streams();
  if (!stages) {
    return helpers_.parallel_for(asked.bytes, 128 * kib, [&](std::size_t first, std::size_t count) {
      std::memcpy(asked.to + first, asked.from + first, count);
    });
  }

  helper_watch& watch = watches_[{*way, floor_power_of_two(asked.bytes)}];
  const bool helped = watch.wants_helpers();
  const std::size_t interruptions = helpers_.interruptions();
  const std::size_t allocations = mover_.allocations();
  const stopwatch clock;
  if (helped) describe(asked, false, blocking_);
  if (!helped || !try_moving()) copy_by_ranges(asked, like_memcpy);
  if (!helped) {
    watch.record_alone(clock.seconds(), asked.bytes);
  } else if (mover_.allocations() == allocations) {
    watch.record_helped(clock.seconds(), asked.bytes, helpers_.interruptions() != interruptions);
  }
}

bool copier::try_moving() {
  lease memory;
  try {
    memory = mover_.prepare(blocking_.shape());
  } catch (const error& failure) {
    if (failure.code() != errc::out_of_memory) throw;
    return false;
  }
  helpers_.lead(blocking_.shape().threads, [this] { mover_.move(blocking_); });
  return true;
}

void copier::copy_by_ranges(const request& asked, bool like_memcpy) {
  device_queues& queues = *device_.queues;
  const drain_on_failure guard(queues);
  for (std::size_t at = 0; at < asked.bytes;) {
    const auto steady = hold_pins_steady();
    std::size_t length = asked.bytes - at;
    for (const std::byte* side : {asked.to, asked.from}) {
      if (const std::size_t pinned = device_.memory->probe(side + at).pinned_ahead) {
        length = std::min(length, pinned);
      }
    }
    like_memcpy ? queues.copy_now(asked.to + at, asked.from + at, length)
                : queues.copy(queue::compute, asked.to + at, asked.from + at, length);
    at += length;
  }
  if (!like_memcpy) queues.synchronize(queue::compute);
}

void copier::describe(const request& asked, bool queued, copy_transfer& described) const {
  const std::size_t bytes = asked.bytes;
  const auto staged = asked.staged_way();
  const direction way = asked.stays_on_host() ? direction::down : staged.value_or(direction::up);
  transfer_shape shape;
  shape.threads = usual_staging_threads(bytes, helpers_.size());
  segment moved;
  moved.host = view(way == direction::up ? asked.from : asked.to);
  moved.window = way == direction::up ? asked.to : asked.from;
  moved.bytes = bytes;
  moved.streaming = is_worth_streaming(bytes);
  if (asked.stays_on_host()) {
    moved.staging = asked.from;
    shape.finishes_on_host = true;
  } else {
    moved.step = segment::device_step::copy;
  }
  if (staged) stage(moved, way, queued, shape);
  described.assign(moved, way, shape);
}

void copier::stage(segment& moved, direction way, bool queued, transfer_shape& shape) const {
  const std::size_t bytes = moved.bytes;
  const std::size_t pinned = budget_.limit(memory_kind::pinned);
  schedule ring;
  // The link idles while a stream passes the flags between two blocks, so those are larger.
  const std::size_t block = queued && bytes >= 64 * mib ? 8 * mib : 0;
  ring.depth = usual_staging_depth(bytes, block, pinned / 4);
  ring.block_bytes = usual_staging_block(bytes, block, ring.depth, pinned);
  (way == direction::up ? shape.up : shape.down) =
      lay_ring(bytes, 1, ring, is_worth_a_ramp(bytes), shape.need[memory_kind::pinned]);
  moved.through_ring = true;
  moved.cache = usual_staging_cache(bytes, shape.threads, moved.host.stretch_bytes());
}

bool copier::try_queueing(const std::shared_ptr<copy_transfer>& moved, queue stream) {
  if (!device_.description.capabilities.mapping && queued_pipeline::has_host_steps(moved->shape()))
    return false;
  lease memory;
  try {
    memory = mover_.prepare_queued(moved->shape(), stream);
  } catch (const error& failure) {
    if (failure.code() != errc::out_of_memory) throw;
    return false;
  }
  mover_.enqueue(moved, std::move(memory), stream);
  return true;
}

void copier::copy_async(void* to, const void* from, std::size_t bytes, queue stream) {
  if (bytes == 0) return;
  order_.refuse_capture(stream);
  const request asked = locate(to, from, bytes);
  const auto moved = std::make_shared<copy_transfer>();
  describe(asked, true, *moved);
  if (try_queueing(moved, stream)) return;
  order_.wait_for(stream);
  copy_located(asked, false);
}

}  // namespace xferkit::detail
