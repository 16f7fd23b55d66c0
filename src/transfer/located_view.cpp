#include "transfer/located_view.hpp"

#include <xferkit/detail/contiguity.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <unordered_set>

#include "memory/pinning.hpp"

namespace xferkit::detail {
namespace {

[[noreturn]] void refuse_view(const std::string& cause) {
  throw error(errc::invalid_argument, cause);
}

/// Without dimensions of one element, and with those merged that continue each other.
strided_box simplest_box(const view_spec& spec) {
  strided_box box{static_cast<std::byte*>(spec.data), spec.width * spec.element_size};
  for (std::size_t i = spec.rank; i-- != 0;)
    box.extend({spec.extents[i], static_cast<std::size_t>(spec.strides[i])});
  return box;
}

/// The bytes from a box's lowest to its highest.
std::size_t checked_span(const view_spec& spec) {
  std::size_t span = spec.width * spec.element_size;
  for (std::size_t i = 0; i < spec.rank; ++i) {
    const std::size_t stride = length_of(static_cast<std::size_t>(spec.strides[i]));
    span = saturating_add(span, saturating_multiply(spec.extents[i] - 1, stride));
    if (span > too_large / 4) {
      refuse_view("the stride of its dimension " + std::to_string(i) + " is negative or overflows");
    }
  }
  if (span > spec.capacity) {
    refuse_view("it reaches element " + std::to_string(span / spec.element_size - 1) +
                ", but its range has " + std::to_string(spec.capacity / spec.element_size));
  }
  return span;
}

/// Tells whether a row has been named before, in time and room that the table's size leaves alone.
class row_set {
 public:
  row_set(std::size_t table_rows, std::size_t count)
      : flags_(table_rows / 4096 <= count ? table_rows : 0) {}

  bool is_new(std::size_t row) {
    if (flags_.empty()) return sparse_.insert(row).second;
    const bool known = flags_[row];
    flags_[row] = true;
    return !known;
  }

 private:
  std::vector<bool> flags_;
  std::unordered_set<std::size_t> sparse_;
};

template <class Index>
void look_up_rows(const view_spec& spec, bool written, std::vector<std::byte*>& starts) {
  const std::size_t count = spec.indices.count;
  const std::size_t row_bytes = spec.width * spec.element_size;
  const std::size_t table_rows = spec.capacity / row_bytes;
  const auto* indices = static_cast<const Index*>(spec.indices.data);
  const auto named = [&](std::size_t i) {
    return "indices[" + std::to_string(i) + "] = " + std::to_string(indices[i]);
  };
  row_set seen(written ? table_rows : 0, count);
  starts.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): a negative index is to become too large.
    const auto row = static_cast<std::size_t>(indices[i]);
    if (row >= table_rows) {
      refuse_view(named(i) + " is not one of its table's " + std::to_string(table_rows) + " rows");
    }
    if (written && !seen.is_new(row)) {
      const auto first = std::find(indices, indices + i, indices[i]) - indices;
      refuse_view("it is written, and " + named(i) + " repeats indices[" + std::to_string(first) +
                  "]");
    }
    starts[i] = static_cast<std::byte*>(spec.data) + row * row_bytes;
  }
}

template <class Signed>
void look_up_rows_of_width(const view_spec& spec, bool written, std::vector<std::byte*>& starts) {
  spec.indices.is_signed ? look_up_rows<Signed>(spec, written, starts)
                         : look_up_rows<std::make_unsigned_t<Signed>>(spec, written, starts);
}

piece_table table_of_rows(const view_spec& spec, bool written, device_memory& memory) {
  if (spec.indices.data == nullptr) refuse_view("its indices' pointer is null");
  if (memory.probe(spec.indices.data).kind == memory_kind::device) {
    refuse_view("its indices are in device memory, but the host must read them");
  }
  if (spec.capacity / spec.element_size % spec.width != 0) {
    refuse_view("its table's " + std::to_string(spec.capacity / spec.element_size) +
                " elements are not a whole number of rows of " + std::to_string(spec.width));
  }
  const auto found = std::make_shared<array_list>();
  switch (spec.indices.width) {
    case 1: look_up_rows_of_width<std::int8_t>(spec, written, found->starts); break;
    case 2: look_up_rows_of_width<std::int16_t>(spec, written, found->starts); break;
    case 4: look_up_rows_of_width<std::int32_t>(spec, written, found->starts); break;
    default: look_up_rows_of_width<std::int64_t>(spec, written, found->starts);
  }
  return {found, spec.width * spec.element_size, true, address_of(spec.data),
          address_of(spec.data) + spec.capacity};
}

/// Finds the kind of memory that a view's pieces have in common. Asking CUDA takes longer than
/// copying a kibibyte, so answers are reused: for all of a pinned range, and otherwise for the
/// 2 MiB of addresses around a piece, which CUDA never shares out between host and device.
class kind_finder {
 public:
  kind_finder(const backend& device, std::size_t pieces)
      : memory_(*device.memory),
        granule_bits_(device.description.is_host() ? 0 : 21),
        granules_(std::min<std::size_t>(2 * floor_power_of_two(pieces), 1024)) {}

  void add(const std::byte* data, std::size_t bytes) {
    const std::uintptr_t start = address_of(data);
    const auto pinned = pinned_starts_.lower_bound(start + bytes);
    if (pinned != pinned_starts_.end() && pinned->second <= start) return;
    std::uintptr_t& granule = granules_[(start >> granule_bits_) & (granules_.size() - 1)];
    if (granule == start >> granule_bits_) return;

    const address_facts facts = locate_bytes(memory_, data, bytes);
    if (facts.on_other_device) refuse_view("it is another GPU's memory");
    if (facts.kind == memory_kind::pinned) {
      pinned_starts_[start + facts.pinned_ahead] = start;
    } else {
      granule = start >> granule_bits_;
    }
    reachable_ = reachable_ && facts.on_device == data;
    if (!kind_ || facts.kind == memory_kind::device) kind_ = facts.kind;
    if (kind_ != facts.kind && kind_ != memory_kind::device) kind_ = memory_kind::pageable;
  }

  void conclude(located_view& located) const {
    located.memory = kind_.value_or(memory_kind::pageable);
    located.reachable = reachable_ && located.memory != memory_kind::pageable;
  }

 private:
  device_memory& memory_;
  unsigned granule_bits_;
  std::vector<std::uintptr_t> granules_;
  std::map<std::uintptr_t, std::uintptr_t> pinned_starts_;  ///< By their ranges' ends.
  std::optional<memory_kind> kind_;
  bool reachable_ = true;
};

void check_counts(const view_spec& spec) {
  for (std::size_t i = 0; i < spec.rank; ++i) {
    if (spec.extents[i] > too_large / 2)
      refuse_view("the extent of its dimension " + std::to_string(i) + " is negative");
  }
  if (saturating_multiply(spec.count, spec.element_size) > too_large / 4)
    refuse_view("its byte count overflows");
}

strided_box checked_member(const view_spec& member, std::size_t index) try {
  if (member.kind != view_spec::form::box) refuse_view("a list holds only arrays and boxes");
  check_counts(member);
  if (member.count == 0) return {};
  static_cast<void>(checked_span(member));
  return simplest_box(member);
} catch (const error& failure) {
  refuse_view("its array " + std::to_string(index) + ": " + failure.cause());
}

piece_table table_of_arrays(const view_spec& spec, kind_finder& kinds) {
  piece_table table{spec.arrays, spec.element_size, false, too_large, 0};
  table.boxes.reserve(spec.arrays->members.size());
  for (const view_spec& member : spec.arrays->members)
    table.boxes.push_back(checked_member(member, table.boxes.size()));
  const auto is_dense = [](const strided_box& box) { return box.axes.empty(); };
  if (std::all_of(table.boxes.begin(), table.boxes.end(), is_dense)) table.boxes.clear();
  for (std::size_t i = 0; i < table.count(); ++i) {
    const std::byte* start = table.start_of(i);
    std::size_t bytes = table.size_of(i);
    if (bytes == 0) continue;
    if (start == nullptr) refuse_view("the pointer of its array " + std::to_string(i) + " is null");
    if (!table.boxes.empty()) {
      table.stretches += bytes / table.boxes[i].run;
      start = table.boxes[i].rising().base;
      bytes = table.view_of(i).span(bytes);
    }
    kinds.add(start, bytes);
    table.low = std::min(table.low, address_of(start));
    table.high = std::max(table.high, address_of(start) + bytes);
  }
  return table;
}

}  // namespace

void refuse_gaps() {
  refuse_view(
      "a range's elements do not follow each other in memory, as in a row of a column-major "
      "matrix; pass xk::box(range) for Eigen and Kokkos, or xk::box(first, {extents}, {strides})");
}

located_view locate_dense(const void* data, std::size_t bytes, device_memory& memory) {
  const address_facts facts = locate_bytes(memory, data, bytes);
  return {view(static_cast<std::byte*>(const_cast<void*>(data))), bytes, facts.kind,
          facts.on_device == data && !facts.on_other_device};
}

located_view locate_view(const view_spec& spec, bool written, const backend& device) {
  check_counts(spec);
  located_view located;
  located.bytes = spec.count * spec.element_size;
  if (located.bytes == 0) return located;

  kind_finder kinds(device, spec.arrays ? spec.arrays->starts.size() : 1);
  if (spec.kind == view_spec::form::list) {
    located.pieces = std::make_shared<piece_table>(table_of_arrays(spec, kinds));
  } else if (spec.data == nullptr) {
    refuse_view("its pointer is null");
  } else if (spec.kind == view_spec::form::rows) {
    located.pieces = std::make_shared<piece_table>(table_of_rows(spec, written, *device.memory));
    kinds.add(static_cast<const std::byte*>(spec.data), spec.capacity);
  } else {
    const std::size_t span = checked_span(spec);
    located.data = view(simplest_box(spec));
    kinds.add(located.data.box().rising().base, span);
  }
  if (located.pieces) located.data = view(*located.pieces);
  kinds.conclude(located);
  return located;
}

}  // namespace xferkit::detail
