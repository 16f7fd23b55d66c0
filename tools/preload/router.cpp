#include "preload/router.hpp"

#include <algorithm>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

#include "device/driver/driver_memory.hpp"
#include "preload/copy_legs.hpp"
#include "preload/driver.hpp"
#include "preload/stager.hpp"
#include "preload/tally.hpp"
#include "util/process.hpp"
#include "util/units.hpp"

namespace xferkit::preload {
namespace {

// Another driver might take more into its own buffers, and return before the stream is free.
constexpr std::size_t least_bytes_to_wait = 16 * detail::mib;
// A batch that the driver would make in the background then holds its caller up, so it must gain
// much.
constexpr std::size_t least_batch_bytes = 4 * detail::mib;
constexpr std::size_t least_batch_pieces = 64;
// The driver queues a small upload faster than a graph gets a node for it.
constexpr std::size_t least_uploaded_leg = 32 * detail::kib;

/// `on_device` is what is known to be device memory, and saves asking again.
memory_kind kind_of(const copy_side& side, address_range& on_device) {
  const std::uintptr_t first = detail::address_of(side.base);
  if (side.concealed) return memory_kind::pageable;
  if (on_device.contains(address_range::of(first, 1))) return memory_kind::device;
  const detail::address_facts facts = detail::probe_address(side.base, 0);
  if (facts.device_ahead != 0) on_device = address_range::of(first, facts.device_ahead);
  return facts.kind;
}

void locate_one(const copy_call& call, copy_record& found, address_range& on_device) {
  found.located = found.pageable = false;
  if (!call.regular) return;
  const memory_kind to = kind_of(call.to, on_device);
  const memory_kind from = kind_of(call.from, on_device);
  if (to == memory_kind::managed || from == memory_kind::managed) return;
  found.crosses = detail::is_on_host(to) != detail::is_on_host(from);
  if (!found.crosses) return;
  const heading way = detail::is_on_host(from) ? heading::up : heading::down;
  if (call.host(way).type == CU_MEMORYTYPE_DEVICE || call.device(way).type == CU_MEMORYTYPE_HOST) {
    return;
  }
  found.way = way;
  found.located = true;
  found.pageable = (way == heading::up ? from : to) == memory_kind::pageable;
}

route route_of(detail::copy_way way) {
  switch (way) {
    case detail::copy_way::staged: return route::staged;
    case detail::copy_way::small: return route::small;
    case detail::copy_way::early: return route::early;
    case detail::copy_way::compared: return route::compared;
    case detail::copy_way::driver_faster: return route::driver_faster;
    default: return route::no_memory;
  }
}

/// Unless the route is `staged`, the copies are left to `by_driver`, which may have been called.
route try_staging(const copy_list& calls, copy_record& record, std::function<void()> by_driver) {
  if (!record.located) return route::unusual;
  if (!record.pageable) return route::pinned;
  const bool returns_early = calls.return_early(record.way);
  if (returns_early && record.bytes < least_batch_bytes && calls.count < least_batch_pieces) {
    return route::small;
  }
  if (is_captured(calls.stream)) return route::captured;
  const std::shared_ptr<stager> staging = stager::of_current_context();
  if (!staging) return route::no_memory;
  CUcontext of_stream = nullptr;
  driver().stream_context(calls.stream, &of_stream);
  if (of_stream != staging->context().handle()) return route::unusual;

  const bool is_unsure = !calls.blocking && !calls.is_batch && record.way == heading::up &&
                         record.bytes < least_bytes_to_wait;
  const auto is_busy = [&] {
    return (returns_early || is_unsure) && !wait_for_turn(calls, record, false);
  };
  // Waiting for a turn takes longer than finding that an upload is scattered.
  if (record.way == heading::down && is_busy()) return route::busy;
  const copy_legs legs(calls, record.way);
  const auto is_scattered = [&](std::size_t count) {
    return record.way == heading::up && record.bytes / count < least_uploaded_leg;
  };
  if (is_scattered(legs.least_count())) return route::small;
  if (is_busy()) return route::busy;
  detail::copy_request request{legs.on(staging->context().device()),
                               detail::queue_of(calls.stream)};
  if (request.legs.empty()) return route::unusual;
  if (is_scattered(request.legs.size())) return route::small;
  request.by_driver = std::move(by_driver);
  request.driver_returns_early = calls.is_batch;
  bool is_pageable = true;
  request.may_stage = [&] { return is_pageable = legs.are_pageable(); };
  const detail::copy_outcome outcome = staging->copy(std::move(request));
  record.waited = record.waited || outcome.waited_seconds != 0;
  record.waited_seconds += outcome.waited_seconds;
  record.unfinished_seconds = outcome.unfinished_seconds.value_or(0);
  if (calls.is_batch && outcome.way != detail::copy_way::staged)
    record.waited = outcome.unfinished_seconds.has_value();
  return is_pageable ? route_of(outcome.way) : route::unusual;
}

}  // namespace

// The driver returns from its own upload a little before the last bytes arrive. Without some
// patience, each copy of a series would find the stream busy with the one before. It grows to the
// time that the bytes need on the link, a small share of what the driver would take.
bool wait_for_turn(const copy_list& calls, copy_record& record, bool driver_would) {
  if (record.waited || record.taken == route::busy) return record.waited;
  const detail::stopwatch clock;
  const double patience = 200e-6 + static_cast<double>(record.bytes) / link_bytes_a_second;
  record.waited = driver_would ? driver().query_stream(calls.stream) == CUDA_SUCCESS ||
                                     wait_for_stream(calls.stream) == CUDA_SUCCESS
                               : wait_for_stream(calls.stream, patience) == CUDA_SUCCESS;
  record.waited_seconds += clock.seconds();
  if (!record.waited) record.taken = route::busy;
  return record.waited;
}

void locate(const copy_list& calls, copy_record& record, bool every_piece) noexcept try {
  address_range on_device;
  locate_one(*calls.first, record, on_device);
  // That the driver waits for the stream is inferred from this piece, so it must be seen.
  const copy_call* const ordered = std::find_if(
      calls.begin(), calls.end(), [](const copy_call& each) { return each.reads_in_order; });
  std::size_t bytes_unseen = 0;
  for (std::size_t i = 1; i < calls.count && (record.located || !record.crosses); ++i) {
    const copy_call& call = calls.first[i];
    bytes_unseen += call.bytes();
    const bool is_sampled =
        bytes_unseen >= least_examined_bytes || &call == ordered || i + 1 == calls.count;
    if (!every_piece && !is_sampled) continue;
    bytes_unseen = 0;
    copy_record next;
    locate_one(call, next, on_device);
    if (next.way != record.way || next.crosses != record.crosses) {
      record.way = heading::unstated;
      record.crosses = true;
      record.located = false;
    }
    if (next.pageable != record.pageable) record.located = false;
    record.pageable = record.pageable && record.located;
  }
} catch (const std::exception&) {
  record.located = record.pageable = false;
}

CUresult route_copies(const copy_list& calls, original_call original, copy_record& record) {
  if (record.bytes < least_examined_bytes) return original();
  std::optional<CUresult> result;
  try {
    record.taken = try_staging(calls, record, [&] {
      // The summary can use the driver's time only if that is free of earlier work.
      record.waited = record.waited || (watching_counters() != nullptr &&
                                        driver().query_stream(calls.stream) == CUDA_SUCCESS);
      result = original();
    });
  } catch (const std::exception&) {
    // Nothing is in flight, and a copy may be made twice. The driver reports a lasting error.
    record.taken = route::failed;
  }
  if (result) return *result;
  return record.taken == route::staged ? CUDA_SUCCESS : original();
}

}  // namespace xferkit::preload
