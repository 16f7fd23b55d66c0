#include "preload/pinned_copies.hpp"

#include <new>
#include <vector>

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

bool lie_inside_pins(const copy_list& calls, heading way, const pin_cache::claim& held) {
  for (std::size_t i = 0; i < calls.count; ++i) {
    if (held.at(2 * i + (way == heading::up ? 1 : 0)) != pin_cache::contact::inside) return false;
  }
  return true;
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
    calls.first[i].to.concealed = held.at(2 * i) != pin_cache::contact::none;
    calls.first[i].from.concealed = held.at(2 * i + 1) != pin_cache::contact::none;
  }
  locate(calls, record, record.concealed);

  const bool returns_early = calls.return_early(record.way);
  const bool may_use_pins = lie_inside_pins(calls, record.way, held);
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
