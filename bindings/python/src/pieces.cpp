#include "pieces.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace xferkit::python {
namespace {

using form = array::form;

void add_members(const array& from, std::vector<box>& members) {
  if (from.kind == form::plain) return members.push_back(from);
  if (from.is_list()) {
    members.insert(members.end(), from.members.begin(), from.members.end());
    return;
  }
  if (from.shape.size() != from.members[0].shape.size())
    throw nb::value_error("here take() needs indices on one axis");
  for (std::size_t i = 0; i < from.index_count; ++i)
    members.push_back(from.members[0].part(0, from.indices[i], from.indices[i] + 1));
}

array joined(const nb::list& given) {
  if (given.empty()) throw nb::value_error("an empty list of arrays has no element type");
  const auto& first = nb::cast<const array&>(given[0]);
  array all = first.at({nullptr, first.shape, {}});
  all.owner = given;
  bool rows_agree = !first.shape.empty();
  bool flattened = false;
  std::ptrdiff_t rows = 0;
  std::size_t count = 0;
  for (const nb::handle member : given) {
    const auto& each = nb::cast<const array&>(member);
    if (!have_one_type(first, each)) {
      refuse(PyExc_TypeError,
             "the list mixes arrays of {} and of {}; a tuple would keep them apart", first.dtype,
             each.dtype);
    }
    if (std::min(all.device, each.device) != array::on_host && all.device != each.device)
      throw nb::value_error("the list's arrays are on different GPUs");
    all.device = std::max(all.device, each.device);
    all.writable = all.writable && each.writable;
    add_streams(all.streams, each.streams);
    rows_agree = rows_agree && each.shape.size() == first.shape.size() &&
                 std::equal(each.shape.begin() + 1, each.shape.end(), first.shape.begin() + 1);
    if (rows_agree) rows += each.shape[0];
    flattened = flattened || each.kind == form::flattened;
    count += each.count();
    add_members(each, all.members);
  }
  all.kind = rows_agree && !flattened ? form::joined : form::flattened;
  if (rows_agree) {
    all.shape[0] = rows;
  } else {
    all.shape = {static_cast<std::ptrdiff_t>(count)};
  }
  return all;
}

array taken(const array& table, const array& indices) {
  if (table.kind != form::plain || table.shape.empty())
    throw nb::value_error("take() needs one array of rows as its table");
  array rows = table.at({nullptr, indices.shape, {}});
  rows.shape.insert(rows.shape.end(), table.shape.begin() + 1, table.shape.end());
  rows.owner = nb::make_tuple(table.owner, indices.owner);
  rows.kind = form::taken;
  rows.members = {table};
  rows.indices = reinterpret_cast<const std::int64_t*>(indices.data);
  rows.index_count = indices.count();
  for (std::size_t i = 0; i < rows.index_count; ++i) {
    if (rows.indices[i] >= 0 && rows.indices[i] < table.shape[0]) continue;
    refuse(PyExc_ValueError, "indices[{}] = {} is not one of its table's {} rows", i,
           rows.indices[i], table.shape[0]);
  }
  return rows;
}

/// Adds the boxes that hold a range of a box's elements, counted in C's order.
void add_elements(const box& from, std::ptrdiff_t begin, std::ptrdiff_t end,
                  std::vector<box>& members) {
  if (from.shape.empty()) return members.push_back(from);
  const auto width = static_cast<std::ptrdiff_t>(from.count()) / from.shape[0];
  while (begin < end) {
    const std::ptrdiff_t row = begin / width;
    const std::ptrdiff_t start = row * width;
    if (begin == start && end - begin >= width) {
      members.push_back(from.part(0, row, end / width));
      begin = end / width * width;
    } else {
      add_elements(from.row(row), begin - start, std::min(end - start, width), members);
      begin = start + width;
    }
  }
}

array part_of(const array& whole, std::ptrdiff_t begin, std::ptrdiff_t end, std::size_t axis) {
  if (axis >= (whole.kind == form::plain ? whole.shape.size() : 1) || begin < 0 || end < begin ||
      end > whole.shape[axis]) {
    throw nb::index_error("the array has no such part");
  }
  if (whole.kind == form::plain) return whole.at(whole.part(axis, begin, end));
  array cut = whole.at({nullptr, whole.shape, {}});
  cut.kind = whole.kind;
  cut.shape[0] = end - begin;
  if (whole.kind == form::taken) {
    const std::size_t per_row = whole.index_count / std::max<std::ptrdiff_t>(whole.shape[0], 1);
    cut.members = whole.members;
    cut.indices = whole.indices + begin * per_row;
    cut.index_count = (end - begin) * per_row;
    return cut;
  }
  const bool by_rows = whole.kind == form::joined;
  std::ptrdiff_t start = 0;
  for (const box& each : whole.members) {
    const auto length = by_rows ? each.shape[0] : static_cast<std::ptrdiff_t>(each.count());
    const std::ptrdiff_t from = std::max<std::ptrdiff_t>(begin - start, 0);
    const std::ptrdiff_t to = std::min(end - start, length);
    start += length;
    if (from >= to) continue;
    by_rows ? cut.members.push_back(each.part(0, from, to))
            : add_elements(each, from, to, cut.members);
  }
  return cut;
}

array bytes_of(const array& whole, std::ptrdiff_t offset, std::ptrdiff_t words,
               std::ptrdiff_t word_size, bool backwards) {
  const auto widen = [&](box& each) {
    each.data += offset + (backwards ? word_size - 1 : 0);
    each.shape.insert(each.shape.end(), {words, word_size});
    each.strides.insert(each.strides.end(), {word_size, backwards ? -1 : 1});
  };
  array bytes = whole;
  bytes.dtype = nb::str("byte");
  bytes.element_size = 1;
  std::for_each(bytes.members.begin(), bytes.members.end(), widen);
  if (bytes.kind == form::plain) {
    widen(bytes);
  } else {
    bytes.shape.insert(bytes.shape.end(), {words, word_size});
  }
  return bytes;
}

}  // namespace

void require_fit(const array& source, const array& destination) {
  if (source.shape != destination.shape) {
    refuse(PyExc_ValueError, "the source has shape {}, but the destination {}",
           tuple_of(source.shape), tuple_of(destination.shape));
  }
  if (!destination.writable) throw nb::value_error("the destination is read-only");
  if (source.is_list() && destination.is_list() &&
      (source.kind == form::flattened || destination.kind == form::flattened)) {
    refuse(PyExc_ValueError, "the source has {} arrays, but the destination {}",
           source.members.size(), destination.members.size());
  }
}

std::vector<std::pair<array, array>> split(const array& source, const array& destination) {
  const array& list = source.is_list() ? source : destination;
  const array& other = source.is_list() ? destination : source;
  if (!list.is_list() || other.kind != form::plain) return {{source, destination}};
  std::vector<std::pair<array, array>> pairs;
  std::ptrdiff_t start = 0;
  for (const box& each : list.members) {
    const bool by_rows = list.kind == form::joined;
    box match{other.data + start * other.strides[0], each.shape,
              by_rows ? other.strides : dense_strides(each.shape, other.strides[0])};
    start += by_rows ? each.shape[0] : static_cast<std::ptrdiff_t>(each.count());
    auto& added = pairs.emplace_back(list.at(each), other.at(std::move(match)));
    if (!source.is_list()) std::swap(added.first, added.second);
  }
  return pairs;
}

void define_pieces(nb::module_& module) {
  using namespace nb::literals;
  module.def("joined", joined, "A list of Arrays as one.");
  module.def("taken", taken, "Rows of a table. The indices are dense int64 on the host.");
  module.def("part_of", part_of, "array"_a, "begin"_a, "end"_a, "axis"_a = 0,
             "A range on one axis: the first, unless the array is plain.");
  module.def("bytes_of", bytes_of, "array"_a, "offset"_a, "words"_a, "word_size"_a, "backwards"_a,
             "Some words of each element, as bytes on two more axes.");
  module.def("require_fit", require_fit);
  module.def("split", split);
}

}  // namespace xferkit::python
