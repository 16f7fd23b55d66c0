// Views, and copies between them.

#include "views.hpp"

#include <array>
#include <new>

#include "calls.hpp"
#include "elements.hpp"

namespace xferkit::c {
namespace {

using detail::product_of;
using detail::view_spec;

/// The extents and strides of a box, the slowest first. Each takes only the bytes that it needs, at
/// 7 bits a byte, so that an `xk_view` has room for any 15 dimensions, and for more small ones.
class dimension_list {
 public:
  /// False if there is no room.
  [[nodiscard]] bool add(std::size_t extent, std::size_t stride) {
    const bool backwards = stride > PTRDIFF_MAX;
    return put(extent) && put(backwards ? ~stride * 2 + 1 : stride * 2);
  }

  void add_to(view_spec& spec) const {
    for (std::size_t at = 0; at < used_;) {
      const std::size_t extent = take(at);
      const std::size_t stride = take(at);
      spec.add_dimension(extent,
                         static_cast<std::ptrdiff_t>(stride % 2 != 0 ? ~(stride / 2) : stride / 2));
    }
  }

 private:
  static constexpr std::size_t more = 128;

  bool put(std::size_t number) {
    for (; used_ < bytes_.size(); number /= more) {
      bytes_[used_++] = static_cast<std::uint8_t>(number < more ? number : number % more + more);
      if (number < more) return true;
    }
    return false;
  }

  std::size_t take(std::size_t& at) const {
    std::size_t number = 0;
    for (std::size_t weight = 1;; weight *= more) {
      number += bytes_[at] % more * weight;
      if (bytes_[at++] < more) return number;
    }
  }

  std::uint8_t used_ = 0;
  std::array<std::uint8_t, 143> bytes_{};
};

/// What views other than a box with gaps need.
struct view_extras {
  std::size_t row_width = 0;
  detail::offset_list indices;
  const std::size_t* counts = nullptr;
  void* kept = nullptr;
  std::size_t kept_count = 0;
};

/// What an `xk_view` holds. Making one cannot fail, so it keeps any problem for its first use.
struct packed_view {
  static constexpr std::uint64_t made_here = 0x7765'6976'5f6b'7801;

  packed_view() : extras() {}

  std::uint64_t mark = made_here;
  const char* problem = nullptr;
  xk_type type = 0;
  const void* data = nullptr;  ///< The first element, or a list's pointers.
  std::size_t count = 0;       ///< The elements at a box's point or in a table, or a list's arrays.
  view_spec::form kind = view_spec::form::box;
  bool has_gaps = false;
  union {
    dimension_list dimensions;  ///< If it has gaps.
    view_extras extras;
  };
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
  return packed.kind == view_spec::form::box && !packed.has_gaps && packed.extras.kept == nullptr;
}

/// Dimensions that continue each other become one. Returns the problem, if there is one.
const char* shape_box(packed_view& box, int rank, const std::size_t* extents,
                      const std::ptrdiff_t* strides) {
  if (rank < 0) return "its rank is negative";
  if (rank > 0 && (extents == nullptr || strides == nullptr))
    return "its extents or its strides are null";
  const std::size_t size = size_of(box.type);
  dimension_list gaps;
  bool fits = true;
  std::size_t run = 1;  // The extent and stride of the dimensions that have not been added yet.
  std::size_t step = size;
  const auto end_run = [&] {
    if (run > 1) fits = fits && gaps.add(run, step);
    box.has_gaps = box.has_gaps || run > 1;
    run = 1;
  };
  for (int i = 0; i < rank; ++i) {
    const auto stride = static_cast<std::size_t>(strides[i]);
    if (extents[i] > PTRDIFF_MAX) return "one of its extents is negative";
    if (extents[i] == 0) box.count = 0;
    if (extents[i] <= 1) continue;
    if (stride != 0 && std::min(stride, -stride) < size)
      return "one of its strides is shorter than an element: strides count bytes, not elements";
    if (step != extents[i] * stride) end_run();
    run = product_of(run, extents[i]);
    step = stride;
  }
  if (step == size) {
    box.count *= run;
  } else {
    end_run();
  }
  if (box.count == 0) box.has_gaps = false;
  if (!box.has_gaps) return nullptr;
  new (&box.dimensions) dimension_list(gaps);
  return fits ? nullptr : "too many of its dimensions have gaps: 15 always fit";
}

detail::offset_list integers_of(const packed_view& array) {
  return {array.data, array.count, size_of(array.type), is_signed_integer(array.type)};
}

std::shared_ptr<const detail::array_list> arrays_of(const packed_view& list) {
  auto listed = std::make_shared<detail::array_list>();
  listed->starts.reserve(list.count);
  listed->offsets.reserve(list.count + 1);
  for (std::size_t i = 0; i < list.count; ++i)
    listed->add(static_cast<void* const*>(list.data)[i], list.extras.counts[i]);
  return listed;
}

/// Gives `copy` the arguments of `context::copy`: the cheaper ones for plain arrays.
template <class Copy>
void with_sides(const xk_view& source, const xk_view& destination, const Copy& copy) {
  const typed_view from = read_view(source, "the source");
  const typed_view to = read_view(destination, "the destination");
  if (from.kept != nullptr || to.kept != nullptr) {
    refuse("an array that is kept in part cannot be copied: fetch it, and copy the host array");
  }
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
  if (packed.has_gaps) {
    packed.dimensions.add_to(spec);
    return {std::move(spec), packed.type};
  }
  if (packed.kind == view_spec::form::rows) {
    spec.capacity = product_of(packed.count, spec.element_size);
    spec.width = packed.extras.row_width;
    spec.indices = packed.extras.indices;
    spec.count = product_of(spec.width, spec.indices.count);
  } else if (packed.kind == view_spec::form::list) {
    spec.data = nullptr;
    spec.arrays = arrays_of(packed);
    spec.count = spec.width = spec.arrays->offsets.back();
  }
  return {std::move(spec), packed.type, packed.extras.kept, packed.extras.kept_count};
}

xk_view view_of_array(const typed_view& array) {
  packed_view packed = array_at(array.spec.data, array.spec.count, array.type);
  packed.extras.kept = array.kept;
  packed.extras.kept_count = array.kept_count;
  return pack(packed);
}

detail::offset_list read_integers(const xk_view& view, const char* name) {
  const typed_view read = read_view(view, name);
  if (!read.is_array() || read.kept != nullptr || !is_integer(read.type)) {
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
  if (box.problem == nullptr) box.problem = shape_box(box, rank, extents, byte_strides);
  return pack(box);
}

xk_view xk_rows(xk_view table, size_t width, xk_view indices) {
  packed_view rows = unpack(table);
  const packed_view numbers = unpack(indices);
  if (!is_plain(rows)) return xk_invalid_view("its table must be an array");
  if (numbers.problem != nullptr || !is_plain(numbers) || !is_integer(numbers.type)) {
    rows.problem = "its indices must be an array of integers";
  }
  rows.kind = view_spec::form::rows;
  rows.extras.row_width = width;
  rows.extras.indices = integers_of(numbers);
  return pack(rows);
}

xk_view xk_list(void* const* arrays, const size_t* counts, size_t count, xk_type type) {
  packed_view list = array_at(arrays, count, type);
  if (count != 0 && (arrays == nullptr || counts == nullptr)) {
    list.problem = "its arrays or its counts are null";
  }
  list.kind = view_spec::form::list;
  list.extras.counts = counts;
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
