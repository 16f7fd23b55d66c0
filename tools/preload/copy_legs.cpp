#include "preload/copy_legs.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "device/driver/driver_memory.hpp"
#include "preload/driver.hpp"
#include "util/units.hpp"

namespace xferkit::preload {
namespace {

// Each slice of an irregular box is a copy of its own on the device.
constexpr std::size_t least_slice_bytes = 64 * detail::kib;

detail::located_view view_of(const copy_call& call, const copy_side& side, memory_kind kind) {
  detail::strided_box box{side.base, call.row_bytes};
  box.extend({call.rows, side.pitch});
  box.extend({call.slices, side.slice_pitch});
  return {detail::view(box), call.bytes(), kind};
}

}  // namespace

copy_legs::copy_legs(const copy_list& calls, heading way) : way_(way) {
  sorted_.reserve(calls.count);
  for (const copy_call& each : calls) sorted_.push_back(&each);
  std::sort(sorted_.begin(), sorted_.end(), [way](const copy_call* a, const copy_call* b) {
    return a->device(way).base < b->device(way).base;
  });
  for (std::size_t i = 1; i < sorted_.size(); ++i) least_count_ += joins_previous(i) ? 0 : 1;
}

std::vector<detail::copy_leg> copy_legs::on(CUdevice current) const {
  std::vector<detail::copy_leg> legs;
  legs.reserve(least_count_);
  std::uintptr_t end_of_allocation = 0;
  std::size_t first = 0;
  for (std::size_t i = 0; i < sorted_.size(); ++i) {
    const copy_call& call = *sorted_[i];
    const address_range far = call.span(call.device(way_));
    const bool is_in_another = far.first >= end_of_allocation;
    if (is_in_another) {
      const detail::address_facts facts = detail::probe_address(call.device(way_).base, current);
      if (facts.on_other_device) return {};
      end_of_allocation = far.first + facts.device_ahead;
    }
    if (!call.regular || far.end > end_of_allocation ||
        (call.slices > 1 && call.row_bytes * call.rows < least_slice_bytes)) {
      return {};
    }
    if (i != 0 && (is_in_another || !joins_previous(i)))
      legs.push_back(leg_of(std::exchange(first, i), i));
  }
  legs.push_back(leg_of(first, sorted_.size()));
  return legs;
}

bool copy_legs::are_pageable() const {
  return std::all_of(sorted_.begin(), sorted_.end(), [this](const copy_call* each) {
    const copy_side& host = each->host(way_);
    const std::size_t extent = each->extent(host);
    const auto is_pageable = [&](std::size_t offset) {
      return detail::probe_address(host.base + offset, 0).kind == memory_kind::pageable;
    };
    return host.inside_pin || (is_mapped(host.base, extent) &&
                               (host.concealed || (is_pageable(0) && is_pageable(extent - 1))));
  });
}

bool copy_legs::joins_previous(std::size_t index) const {
  const copy_call& before = *sorted_[index - 1];
  const copy_call& call = *sorted_[index];
  return before.is_dense() && call.is_dense() &&
         before.span(before.device(way_)).end == detail::address_of(call.device(way_).base);
}

detail::copy_leg copy_legs::leg_of(std::size_t first, std::size_t end) const {
  const copy_call& call = *sorted_[first];
  detail::located_view near = view_of(call, call.host(way_), memory_kind::pageable);
  detail::located_view far = view_of(call, call.device(way_), memory_kind::device);
  if (end - first > 1) {
    const auto arrays = std::make_shared<detail::array_list>();
    for (std::size_t i = first; i < end; ++i)
      arrays->add(sorted_[i]->host(way_).base, sorted_[i]->bytes());
    const auto table = std::make_shared<detail::piece_table>(
        detail::piece_table{arrays, 1, false, 0, detail::too_large});
    near = {detail::view(*table), arrays->offsets.back(), memory_kind::pageable, false, table};
    far = {detail::view(call.device(way_).base), near.bytes, memory_kind::device};
  }
  if (way_ == heading::down) std::swap(near, far);
  return {far, near, far.bytes};
}

}  // namespace xferkit::preload
