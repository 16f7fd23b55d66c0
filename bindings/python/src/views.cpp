#include "views.hpp"

#include <algorithm>

#include "pieces.hpp"

namespace xferkit::python {
namespace {

using detail::view_spec;

view_spec view_of_box(const box& seen, std::size_t element_size) {
  view_spec spec;
  spec.data = seen.data;
  spec.element_size = element_size;
  spec.count = 1;
  if (seen.is_dense(element_size)) {
    spec.count = spec.width = seen.count();
    return spec;
  }
  for (std::size_t i = 0; i < seen.shape.size(); ++i)
    spec.add_dimension(static_cast<std::size_t>(seen.shape[i]), seen.strides[i]);
  return spec;
}

view_spec view_of_list(const array& seen, std::shared_ptr<const detail::array_list> pieces) {
  view_spec spec;
  spec.kind = view_spec::form::list;
  spec.element_size = seen.element_size;
  spec.count = seen.count();
  spec.arrays = std::move(pieces);
  return spec;
}

view_spec view_of_members(const array& seen) {
  const auto is_dense = [&](const box& each) { return each.is_dense(seen.element_size); };
  const bool has_gaps = !std::all_of(seen.members.begin(), seen.members.end(), is_dense);
  const auto pieces = std::make_shared<detail::array_list>();
  for (const box& each : seen.members) {
    if (each.count() == 0) continue;
    pieces->add(each.data, each.count());
    if (has_gaps) pieces->members.push_back(view_of_box(each, seen.element_size));
  }
  return view_of_list(seen, pieces);
}

view_spec view_of_rows(const array& seen) {
  const box& table = seen.members[0];
  view_spec row = view_of_box(table.row(0), seen.element_size);
  if (table.is_dense(seen.element_size)) {
    row.kind = view_spec::form::rows;
    row.capacity = table.count() * seen.element_size;
    row.count = seen.count();
    row.indices = {seen.indices, seen.index_count, sizeof(std::int64_t), true};
    return row;
  }
  const auto pieces = std::make_shared<detail::array_list>();
  for (std::size_t i = 0; i < seen.index_count; ++i) {
    row.data = table.data + seen.indices[i] * table.strides[0];
    pieces->add(row.data, row.count);
    if (row.rank != 0) pieces->members.push_back(row);
  }
  return view_of_list(seen, pieces);
}

}  // namespace

view_spec view_of(const array& seen) {
  if (seen.count() == 0) return view_of_box({seen.data, {0}, {0}}, seen.element_size);
  if (seen.kind == array::form::plain) return view_of_box(seen, seen.element_size);
  return seen.is_list() ? view_of_members(seen) : view_of_rows(seen);
}

void add_copy(const array& source, const array& destination,
              std::vector<detail::copy_pair>& pairs) {
  if (!have_one_type(source, destination)) {
    refuse(PyExc_TypeError, "the source has type {}, but the destination {}", source.dtype,
           destination.dtype);
  }
  require_fit(source, destination);
  if (source.count() == 0) return;
  // Only between two whole boxes can the engine choose the order of the axes.
  const array& other = source.is_list() ? destination : source;
  if (source.is_list() == destination.is_list() || other.kind != array::form::plain ||
      other.is_dense(other.element_size)) {
    return pairs.push_back({view_of(source), view_of(destination)});
  }
  for (const auto& [from, to] : split(source, destination)) add_copy(from, to, pairs);
}

}  // namespace xferkit::python
