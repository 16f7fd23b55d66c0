// Views, and copies between them.

#include "views.hpp"

#include "calls.hpp"
#include "elements.hpp"

namespace xferkit::c {
namespace {

using detail::product_of;
using detail::view_spec;

/// As many as an `xk_view` has room for.
constexpr std::size_t most_dimensions = 4;

/// What an `xk_view` holds. Making one cannot fail, so it keeps any problem for its first use.
struct packed_view {
  static constexpr std::uint64_t made_here = 0x7765'6976'5f6b'7801;

  std::uint64_t mark = made_here;
  const char* problem = nullptr;
  xk_type type = 0;
  view_spec::form kind = view_spec::form::box;
  const void* data = nullptr;  ///< The first element, or a list's pointers.
  std::size_t count = 0;       ///< The elements at a box's point or in a table, or a list's arrays.

  std::size_t rank = 0;
  std::size_t extents[most_dimensions] = {};  ///< The fastest first.
  std::size_t strides[most_dimensions] = {};
  std::size_t row_width = 0;
  detail::offset_list indices;
  const std::size_t* counts = nullptr;
};
static_assert(sizeof(packed_view) <= sizeof(xk_view) && std::is_trivially_copyable_v<packed_view>);

xk_view pack(const packed_view& packed) {
  xk_view view{};
  std::memcpy(&view, &packed, sizeof packed);
  return view;
}

packed_view unpack(const xk_view& view) {
  packed_view packed;
  if (view.opaque[0] == packed_view::made_here) {
    std::memcpy(static_cast<void*>(&packed), &view, sizeof packed);
  } else {
    packed.problem = "it was not made by xk_array, xk_box, xk_rows or xk_list";
  }
  return packed;
}

packed_view array_at(const void* data, std::size_t count, xk_type type) {
  packed_view packed;
  packed.type = type;
  packed.data = data;
  packed.count = count;
  if (!is_type(type)) packed.problem = "its type is none of XK_FLOAT, XK_BYTES(size) and the like";
  if (count > PTRDIFF_MAX) packed.problem = "its count is negative";
  return packed;
}

bool is_plain(const packed_view& packed) {
  return packed.kind == view_spec::form::box && packed.rank == 0;
}

/// Adds a slower dimension, or lengthens the slowest one if it continues that.
void extend(packed_view& box, std::size_t extent, std::size_t stride) {
  std::size_t& inner = box.rank == 0 ? box.count : box.extents[box.rank - 1];
  const std::size_t step = box.rank == 0 ? size_of(box.type) : box.strides[box.rank - 1];
  if (extent > PTRDIFF_MAX) {
    box.problem = "one of its extents is negative";
  } else if (extent > 1 && stride != 0 && std::min(stride, -stride) < size_of(box.type)) {
    box.problem =
        "one of its strides is shorter than an element: strides count bytes, not elements";
  } else if (extent <= 1 || stride == inner * step) {
    inner = product_of(inner, extent);
  } else if (box.rank == most_dimensions) {
    box.problem = "more than 4 of its dimensions have gaps";
  } else {
    box.extents[box.rank] = extent;
    box.strides[box.rank++] = stride;
  }
}

detail::offset_list integers_of(const packed_view& array) {
  return {array.data, array.count, size_of(array.type), is_signed_integer(array.type)};
}

std::shared_ptr<const detail::array_list> arrays_of(const packed_view& list) {
  auto listed = std::make_shared<detail::array_list>();
  listed->starts.reserve(list.count);
  listed->offsets.reserve(list.count + 1);
  for (std::size_t i = 0; i < list.count; ++i)
    listed->add(static_cast<void* const*>(list.data)[i], list.counts[i]);
  return listed;
}

/// Gives `copy` the arguments of `context::copy`: the cheaper ones for plain arrays.
template <class Copy>
void with_sides(const xk_view& source, const xk_view& destination, const Copy& copy) {
  const typed_view from = read_view(source, "the source");
  const typed_view to = read_view(destination, "the destination");
  if (from.type != to.type) {
    refuse("different element types: the source has " + name_of(from.type) +
           ", and the destination " + name_of(to.type));
  }
  if (from.is_array() && to.is_array() && from.spec.count == to.spec.count) {
    copy(static_cast<const std::byte*>(from.spec.data),
         product_of(from.spec.count, size_of(from.type)), static_cast<std::byte*>(to.spec.data));
  } else {
    copy(view<std::byte>(from.spec), view<std::byte>(to.spec));
  }
}

}  // namespace

typed_view read_view(const xk_view& view, const char* name) {
  const packed_view packed = unpack(view);
  if (packed.problem != nullptr) refuse(std::string(name) + ": " + packed.problem);

  view_spec spec;
  spec.kind = packed.kind;
  spec.element_size = size_of(packed.type);
  spec.data = const_cast<void*>(packed.data);
  spec.count = spec.width = packed.count;
  for (std::size_t i = packed.rank; i-- != 0;) {
    spec.add_dimension(packed.extents[i], static_cast<std::ptrdiff_t>(packed.strides[i]));
  }
  if (packed.kind == view_spec::form::rows) {
    spec.capacity = product_of(packed.count, spec.element_size);
    spec.width = packed.row_width;
    spec.indices = packed.indices;
    spec.count = product_of(spec.width, spec.indices.count);
  } else if (packed.kind == view_spec::form::list) {
    spec.data = nullptr;
    spec.arrays = arrays_of(packed);
    spec.count = spec.width = spec.arrays->offsets.back();
  }
  return {std::move(spec), packed.type};
}

detail::offset_list read_integers(const xk_view& view, const char* name) {
  const typed_view read = read_view(view, name);
  if (!read.is_array() || !is_integer(read.type)) {
    refuse(std::string(name) + " must be an array of integers");
  }
  return integers_of(unpack(view));
}

bool is_given(const xk_view& view) {
  return view.opaque[0] != 0;
}

}  // namespace xferkit::c

using namespace xferkit::c;

xk_view xk_array(const void* data, size_t count, xk_type type) {
  return pack(array_at(data, count, type));
}

xk_view xk_box(const void* first, int rank, const size_t* extents, const ptrdiff_t* byte_strides,
               xk_type type) {
  packed_view box = array_at(first, 1, type);
  if (rank < 0) box.problem = "its rank is negative";
  if (rank > 0 && (extents == nullptr || byte_strides == nullptr)) {
    box.problem = "its extents or its strides are null";
  }
  for (int i = rank; box.problem == nullptr && i-- != 0;) {
    extend(box, extents[i], static_cast<size_t>(byte_strides[i]));
  }
  return pack(box);
}

xk_view xk_rows(xk_view table, size_t width, xk_view indices) {
  packed_view rows = unpack(table);
  const packed_view numbers = unpack(indices);
  if (!is_plain(rows)) rows.problem = "its table must be an array";
  if (numbers.problem != nullptr || !is_plain(numbers) || !is_integer(numbers.type)) {
    rows.problem = "its indices must be an array of integers";
  }
  rows.kind = view_spec::form::rows;
  rows.row_width = width;
  rows.indices = integers_of(numbers);
  return pack(rows);
}

xk_view xk_list(void* const* arrays, const size_t* counts, size_t count, xk_type type) {
  packed_view list = array_at(arrays, count, type);
  if (count != 0 && (arrays == nullptr || counts == nullptr)) {
    list.problem = "its arrays or its counts are null";
  }
  list.kind = view_spec::form::list;
  list.counts = counts;
  return pack(list);
}

xk_view xk_invalid_view(const char* problem) {
  packed_view invalid;
  invalid.problem = problem != nullptr ? problem : "it is invalid";
  return pack(invalid);
}

xk_status xk_copy(xk_context* context, xk_view source, xk_view destination) {
  return guarded([&] {
    with_sides(source, destination,
               [&](const auto&... sides) { context_of(context).copy(sides...); });
  });
}

xk_status xk_copy_async(xk_context* context, xk_view source, xk_view destination,
                        xk_stream stream) {
  return guarded([&] {
    with_sides(source, destination,
               [&](const auto&... sides) { context_of(context).copy_async(sides..., stream); });
  });
}
