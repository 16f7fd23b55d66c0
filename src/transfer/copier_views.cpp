// The copier's methods for views.

#include "transfer/copier.hpp"
#include "transfer/device_step.hpp"
#include "transfer/staging.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

segment range_of(std::size_t offset, std::size_t bytes) {
  segment moved;
  moved.offset = offset;
  moved.bytes = bytes;
  return moved;
}

}  // namespace

bool copier::describe(const located_view& to, const located_view& from, segment moved,
                      bool may_stage, copy_transfer& described) const {
  const direction way = is_on_host(to.memory) ? direction::down : direction::up;
  const located_view& near = way == direction::up ? from : to;
  const located_view& far = way == direction::up ? to : from;
  transfer_shape shape;
  shape.threads = usual_staging_threads(moved.bytes, helpers_.size());
  moved.host = near.data;
  moved.partner = &described.keep(near, far);
  moved.streaming = is_worth_streaming(moved.bytes);
  if (is_on_host(far.memory)) {
    shape.finishes_on_host = true;
    described.assign(moved, way, shape);
    return false;
  }

  const bool has_kernels = can_gather(device_.description);
  const bool wants_threads =
      !near.reachable || (!near.data.is_dense() &&
                          (!has_kernels || near.data.stretch_bytes() < shortest_mapped_stretch));
  if (may_stage && is_on_host(near.memory) && wants_threads) {
    stage(moved, way, false, shape);
  } else {
    shape.threads = 1;
    moved.pageable = !near.reachable;
  }
  moved.step = segment::device_step::copy;
  moved.partner_pageable = !far.reachable;
  const bool blocks = moved.pageable || moved.partner_pageable;
  moved.by_kernel = has_kernels && !blocks && !(moved.through_ring && far.data.is_dense());
  described.assign(moved, way, shape);
  return blocks;
}

void copier::copy(const located_view& to, const located_view& from) {
  if (to.data.is_dense() && from.data.is_dense())
    return copy(to.data.base(), from.data.base(), to.bytes);
  order_.refuse_capture(queue::legacy);
  order_.wait_for_blocking_streams();
  copy_unordered(to, from, 0, to.bytes);
}

void copier::copy_unordered(const located_view& to, const located_view& from, std::size_t offset,
                            std::size_t bytes) {
  if (bytes == 0 || (to.data.is_dense() && from.data.is_dense()))
    return copy_unordered(to.data.at(offset), from.data.at(offset), bytes);
  if (is_on_host(to.memory) && is_on_host(from.memory)) {
    return helpers_.parallel_for(bytes, 64 * kib, [&](std::size_t first, std::size_t count) {
      to.data.write(offset + first, count, from.data);
    });
  }
  for (const bool may_stage : {true, false}) {
    describe(to, from, range_of(offset, bytes), may_stage, blocking_);
    if (try_moving()) break;  // Unstaged, it needs no memory.
  }
  blocking_.keep({}, {});
}

void copier::copy_async(const located_view& to, const located_view& from, queue stream) {
  // A view that happens to lie together, such as one face of an array, tends to stand between
  // others, and a stream changes between kernels and copy engines slowly.
  const bool joins_kernels = to.reachable && from.reachable && to.bytes <= 2 * mib;
  if (to.data.is_dense() && from.data.is_dense() && !joins_kernels)
    return copy_async(to.data.base(), from.data.base(), to.bytes, stream);
  order_.refuse_capture(stream);
  const auto moved = std::make_shared<copy_transfer>();
  const bool blocks = describe(to, from, range_of(0, to.bytes), true, *moved);
  if (!blocks && try_queueing(moved, stream)) return;
  order_.wait_for(stream);
  copy_unordered(to, from, 0, to.bytes);
}

}  // namespace xferkit::detail
