#include "preload/router.hpp"

#include <algorithm>
#include <exception>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "device/driver/driver_memory.hpp"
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
// Each slice of an irregular box is a copy of its own on the device.
constexpr std::size_t least_slice_bytes = 64 * detail::kib;

memory_kind kind_of(const copy_side& side) {
  return side.concealed ? memory_kind::pageable : detail::probe_address(side.base, 0).kind;
}

void locate_one(const copy_call& call, copy_record& found) {
  found.located = found.pageable = false;
  if (!call.regular) return;
  const memory_kind to = kind_of(call.to);
  const memory_kind from = kind_of(call.from);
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

detail::located_view view_of(const copy_call& call, const copy_side& side, memory_kind kind) {
  detail::strided_box box{side.base, call.row_bytes};
  box.extend({call.rows, side.pitch});
  box.extend({call.slices, side.slice_pitch});
  return {detail::view(box), call.bytes(), kind};
}

using call_order = std::vector<const copy_call*>;

/// The host's sides of dense copies, as one list.
detail::located_view list_of(call_order::iterator first, call_order::iterator end, heading way) {
  const auto arrays = std::make_shared<detail::array_list>();
  std::for_each(first, end,
                [&](const copy_call* each) { arrays->add(each->host(way).base, each->bytes()); });
  const auto table = std::make_shared<detail::piece_table>(
      detail::piece_table{arrays, 1, false, 0, detail::too_large});
  return {detail::view(*table), arrays->offsets.back(), memory_kind::pageable, false, table};
}

/// The copies of a batch have no order, so those that adjoin on the device become one leg. Empty if
/// the driver might refuse any of them.
std::vector<detail::copy_leg> legs_of(const copy_list& calls, heading way, CUdevice current) {
  call_order sorted;
  for (const copy_call& each : calls) {
    const copy_side& host = each.host(way);
    if ((each.slices > 1 && each.row_bytes * each.rows < least_slice_bytes) ||
        !is_mapped(host.base, each.extent(host)) ||
        kind_of({host.base + each.extent(host) - 1, host.type, 0, 0, host.concealed}) !=
            memory_kind::pageable) {
      return {};
    }
    sorted.push_back(&each);
  }
  std::sort(sorted.begin(), sorted.end(), [way](const copy_call* a, const copy_call* b) {
    return a->device(way).base < b->device(way).base;
  });

  std::vector<detail::copy_leg> legs;
  for (auto next = sorted.begin(); next != sorted.end();) {
    const auto first = next++;
    const copy_call& call = **first;
    std::byte* const start = call.device(way).base;
    const detail::address_facts facts = detail::probe_address(start, current);
    std::size_t extent = call.extent(call.device(way));
    if (facts.on_other_device || extent > facts.device_ahead) return {};
    while (call.is_dense() && next != sorted.end() && (*next)->is_dense() &&
           (*next)->device(way).base == start + extent &&
           (*next)->bytes() <= facts.device_ahead - extent) {
      extent += (*next++)->bytes();
    }
    detail::located_view near = next - first > 1
                                    ? list_of(first, next, way)
                                    : view_of(call, call.host(way), memory_kind::pageable);
    detail::located_view far = view_of(call, call.device(way), memory_kind::device);
    if (near.pieces) far = {detail::view(start), extent, memory_kind::device};
    if (way == heading::down) std::swap(near, far);
    legs.push_back({far, near, far.bytes});
  }
  return legs;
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

  detail::copy_request request{legs_of(calls, record.way, staging->context().device()),
                               detail::queue_of(calls.stream)};
  if (request.legs.empty()) return route::unusual;
  if (record.way == heading::up && record.bytes / request.legs.size() < least_uploaded_leg)
    return route::small;
  const bool is_unsure = !calls.blocking && !calls.is_batch && record.way == heading::up &&
                         record.bytes < least_bytes_to_wait;
  if ((returns_early || is_unsure) && !wait_for_turn(calls, record, false)) return route::busy;
  request.by_driver = std::move(by_driver);
  const detail::copy_outcome outcome = staging->copy(std::move(request));
  record.waited = record.waited || outcome.waited_seconds != 0;
  record.waited_seconds += outcome.waited_seconds;
  return route_of(outcome.way);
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

void locate(const copy_list& calls, copy_record& record) noexcept try {
  locate_one(*calls.first, record);
  for (std::size_t i = 1; i < calls.count && (record.located || !record.crosses); ++i) {
    copy_record next;
    locate_one(calls.first[i], next);
    if (next.way != record.way || next.crosses != record.crosses) {
      record.way = heading::unstated;
      record.crosses = true;
      record.located = false;
    }
    record.pageable = record.pageable && record.located && next.pageable;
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
      // The engine times this, and the stream has nothing else to do.
      if (calls.is_batch && result == CUDA_SUCCESS) result = wait_for_stream(calls.stream);
    });
  } catch (const std::exception&) {
    // Nothing is in flight, and a copy may be made twice. The driver reports a lasting error.
    record.taken = route::failed;
  }
  if (result) return *result;
  return record.taken == route::staged ? CUDA_SUCCESS : original();
}

}  // namespace xferkit::preload
