#include "preload/pinned_copies.hpp"

#include <algorithm>
#include <new>
#include <vector>

#include "device/driver/driver_memory.hpp"
#include "preload/concealment.hpp"
#include "preload/driver.hpp"
#include "preload/savings.hpp"
#include "preload/spare_copies.hpp"
#include "util/process.hpp"

namespace xferkit::preload {
namespace {

/// Each copy's target and then its source; empty where that is declared to be on a device.
std::vector<address_range> host_ranges(const copy_list& calls) {
  std::vector<address_range> ranges;
  ranges.reserve(2 * calls.count);
  for (const copy_call& call : calls) {
    for (const copy_side* side : {&call.to, &call.from}) {
      ranges.push_back(side->type == CU_MEMORYTYPE_DEVICE ? address_range{} : call.span(*side));
    }
  }
  return ranges;
}

/// A side that runs from device memory into a pin is left for the driver to refuse.
void conceal(copy_side& side, pin_cache::contact touch) try {
  side.inside_pin = touch == pin_cache::contact::inside;
  side.concealed = touch != pin_cache::contact::none;
  if (touch != pin_cache::contact::hidden) return;
  const shown_address first(detail::address_of(side.base));
  side.concealed = detail::probe_address(first.as<void*>(), 0).kind != memory_kind::device;
} catch (const error&) {  // NOLINT(bugprone-empty-catch): the copy reports a lasting error.
}

void note_reuse(pin_cache& pins, const copy_list& calls, const copy_record& record,
                double seconds) try {
  for (const copy_call& each : calls) {
    if (each.bytes() < least_examined_bytes) continue;
    pins.note_copy(each.span(each.host(record.way)), gain_by_pinning(calls, each, record, seconds));
  }
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the copies have been made.
}

/// Throws `std::bad_alloc`, before anything is copied.
CUresult copy_under_claim(pin_cache& pins, const copy_list& calls, original_call original,
                          copy_record& record) {
  std::vector<address_range> ranges = host_ranges(calls);
  // A graph would keep using a pin's pages, unchecked.
  if (!calls.blocking && is_captured(calls.stream)) {
    for (const address_range range : ranges) {
      if (range.bytes() != 0) pins.ban(range);
    }
    locate(calls, record);
    record.taken = route::captured;
    return original();
  }
  for (const address_range range : ranges) {
    if (range.bytes() >= least_examined_bytes) pins.consider(range);
  }

  const pin_cache::claim held(pins, std::move(ranges), pin_cache::purpose::copy);
  record.concealed = held.touches_pins();
  if (!record.concealed && record.bytes < least_examined_bytes) return original();
  for (std::size_t i = 0; i < calls.count; ++i) {
    conceal(calls.first[i].to, held.at(2 * i));
    conceal(calls.first[i].from, held.at(2 * i + 1));
  }
  locate(calls, record, record.concealed);

  const bool returns_early = calls.return_early(record.way);
  const bool may_use_pins = std::all_of(calls.begin(), calls.end(), [&](const copy_call& each) {
    return each.host(record.way).inside_pin;
  });
  const bool has_turn = record.pageable && (!returns_early || (calls.is_batch && may_use_pins)) &&
                        wait_for_turn(calls, record, !returns_early);
  if (has_turn && may_use_pins && held.is_still_good()) {
    CUresult result = original();
    if (result == CUDA_SUCCESS && !calls.blocking) result = wait_for_stream(calls.stream);
    if (result != CUDA_SUCCESS || record.way == heading::up || !held.has_forked_since()) {
      record.taken = route::pinned_once;
      return result;
    }
  }

  const detail::stopwatch clock;
  const double waited_before = record.waited_seconds;
  auto by_spare = [&](const shift* /*none*/) { return copy_through_spare(pins, calls, original); };
  const CUresult result =
      route_copies(calls, record.concealed ? original_call(by_spare) : original, record);
  if (result == CUDA_SUCCESS && record.pageable) {
    note_reuse(pins, calls, record, clock.seconds() - (record.waited_seconds - waited_before));
  }
  return result;
}

}  // namespace

CUresult copy_beside_pins(pin_cache& pins, const copy_list& calls, original_call original,
                          copy_record& record) noexcept try {
  const std::uint64_t launches = pins.activity.launches();
  const CUresult result = copy_under_claim(pins, calls, original, record);
  const bool waited_for_all = record.pageable && record.way == heading::down &&
                              calls.stream == CU_STREAM_LEGACY && !pins.activity.has_streams();
  if (result == CUDA_SUCCESS && waited_for_all) unpin_if_still_idle(pins, launches);
  return result;
} catch (const std::bad_alloc&) {
  pins.stop();
  return original();
}

}  // namespace xferkit::preload
