#pragma once

#include <xferkit/detail/declaration.hpp>
#include <xferkit/detail/range.hpp>
#include <xferkit/detail/view_spec.hpp>

#include <cstddef>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace xferkit {

/// A pointer and a count as a range, for memory that no container holds.
template <class T>
class array_ref {
 public:
  array_ref() = default;
  array_ref(T* data, std::size_t count) : data_(data), size_(count) {}

  [[nodiscard]] T* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] T* begin() const noexcept { return data_; }
  [[nodiscard]] T* end() const noexcept { return data_ + size_; }
  T& operator[](std::size_t index) const { return data_[index]; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

/// A block of `height` rows of `width` elements inside a larger array, whose rows start `pitch`
/// elements apart. Declare it with `in`, `out` or `inout`; the function receives a `pitched<T>`.
template <class T>
struct region {
  T* data;
  std::size_t width;
  std::size_t height;
  std::size_t pitch;

  region(T* first, std::size_t columns, std::size_t rows, std::size_t row_pitch)
      : data(first), width(columns), height(rows), pitch(row_pitch) {}
};

/// Elements that lie apart, taken as one dense array. It goes wherever a range goes: `in`, `out`,
/// `inout`, `copy_of`, `copy` and `copy_async`.
///
/// Made by `list`, `rows`, `field` and `box`. It holds addresses, and owns none of the elements.
/// Making one never waits. The call that uses it checks it before anything is written, and throws
/// `errc::invalid_argument` if it leaves its array, or writes an element twice.
template <class T>
class [[nodiscard]] view {
 public:
  using element_type = T;

  explicit view(detail::view_spec spec) : spec_(std::move(spec)) {}

  /// How many elements it has.
  [[nodiscard]] std::size_t size() const noexcept { return spec_.count; }
  /// For the library's use.
  [[nodiscard]] const detail::view_spec& spec() const noexcept { return spec_; }

 private:
  detail::view_spec spec_;
};

/// What `list` returns.
template <class T>
class [[nodiscard]] list_view : public view<T> {
 public:
  using view<T>::view;

  /// Where each array starts in the dense order, and then the end: what `split_at` takes. They
  /// live as long as the list or a job that declares it.
  [[nodiscard]] const std::vector<std::size_t>& offsets() const& noexcept {
    return this->spec().arrays->offsets;
  }
  void offsets() const&& = delete;
};

namespace detail {

/// A size of any integer type. A negative one becomes too large, and is refused as such.
struct any_size {
  template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
  // NOLINTNEXTLINE(google-explicit-constructor): braces may then mix integer types.
  constexpr any_size(Integer given) : value(static_cast<std::size_t>(given)) {}

  std::size_t value;
};

/// One point of `width` elements, to which dimensions can be added.
template <class T>
view_spec point_at(T* data, std::size_t width = 1) {
  view_spec spec;
  spec.data = const_cast<std::remove_const_t<T>*>(data);
  spec.element_size = describe_element<T>().size;
  spec.count = spec.width = width;
  return spec;
}

template <class T, std::size_t Rank>
view_spec box_at(T* first, const any_size (&extents)[Rank], const any_size (&strides)[Rank]) {
  view_spec spec = point_at(first);
  for (std::size_t i = 0; i < Rank; ++i) {
    spec.add_dimension(extents[i].value, forward_stride(strides[i].value, spec.element_size));
  }
  return spec;
}

/// The elements of a struct's member: its own, if it is an array.
template <class Member, class = void>
struct member_element {
  using type = std::remove_all_extents_t<Member>;
};
template <class Member>
struct member_element<Member, std::enable_if_t<is_range<Member> && !is_view<Member> &&
                                               sizeof(std::tuple_size<Member>) != 0>> {
  using type = typename Member::value_type;
};

template <class Array>
auto first_of(Array& array, int /*preferred*/) -> decltype(raw_pointer(array.data_handle())) {
  return raw_pointer(array.data_handle());
}
template <class Array>
auto first_of(Array& array, long /*otherwise*/) -> decltype(raw_pointer(array.data())) {
  return raw_pointer(array.data());
}

// Older Kokkos has a constant where others have a function.
template <class Array>
constexpr auto rank_of(int /*preferred*/) -> decltype(std::size_t{Array::rank()}) {
  return Array::rank();
}
template <class Array>
constexpr std::size_t rank_of(long /*otherwise*/) {
  return Array::rank;
}

/// Whether an mdspan's elements are what lies at its strides.
template <class Array, class T>
auto is_plain_memory(const Array& array, T* first, int /*preferred*/)
    -> decltype(array.accessor().offset(array.data_handle(), 1) == first) {
  static_assert(std::is_same_v<typename Array::reference, T&>,
                "its accessor computes the elements, so they are not in memory to be moved: pass "
                "the array that it reads, and compute in the kernel");
  return array.is_strided() &&
         (array.size() < 2 || array.accessor().offset(array.data_handle(), 1) == first + 1);
}
template <class Array, class T>
bool is_plain_memory(const Array& /*array*/, T* /*first*/, long /*otherwise*/) {
  return true;
}

// What a side of a copy is, as a view.

template <class T>
xferkit::view<T> as_view(const xferkit::view<T>& elements) {
  return elements;
}
template <class T>
xferkit::view<T> as_view(const region<T>& block) {
  view_spec spec = point_at(block.data, block.width);
  spec.add_dimension(block.height, forward_stride(block.pitch, spec.element_size));
  return xferkit::view<T>(std::move(spec));
}
template <class Range, class T = borrowed_element<Range>>
xferkit::view<T> as_view(Range&& range) {
  return xferkit::view<T>(point_at(range_data(range), std::size(range)));
}

template <class Side>
using viewed_element = typename decltype(detail::as_view(std::declval<Side>()))::element_type;

template <class Source, class Destination>
using if_either_is_a_view = std::enable_if_t<!is_range<Source> || !is_range<Destination>>;

}  // namespace detail

/// Many arrays, one after another. `arrays` is any container of contiguous ranges, such as a vector
/// of vectors or of `array_ref`s, or of boxes, fields or regions. Their addresses are read now, so
/// make the list again after a resize. The arrays may be in different kinds of memory.
template <class Arrays, class Array = decltype(*std::begin(std::declval<Arrays&>())),
          class T = detail::viewed_element<Array>>
list_view<T> list(Arrays&& arrays) {
  constexpr bool of_ranges = detail::is_range<Array>;
  static_assert(std::is_lvalue_reference_v<Arrays> || detail::is_view<std::decay_t<Arrays>> ||
                    detail::is_view<std::decay_t<Array>> || !of_ranges,
                "the arrays must outlive the list: give them a name");
  auto listed = std::make_shared<detail::array_list>();
  const auto count = static_cast<std::size_t>(std::distance(std::begin(arrays), std::end(arrays)));
  listed->starts.reserve(count);
  listed->offsets.reserve(count + 1);
  for (auto&& array : arrays) {
    if constexpr (of_ranges) {
      listed->add(detail::range_data(array), static_cast<std::size_t>(std::size(array)));
    } else {
      const detail::view_spec& member = listed->members.emplace_back(detail::as_view(array).spec());
      listed->add(member.data, member.count);
    }
  }
  detail::view_spec spec = detail::point_at(static_cast<T*>(nullptr), listed->offsets.back());
  spec.kind = detail::view_spec::form::list;
  spec.arrays = std::move(listed);
  return list_view<T>(std::move(spec));
}
/// The same for arrays that are members: `list(patches, &patch::density)`.
template <class Structs, class Member, class Owner>
auto list(Structs& structs, Member Owner::*member) {
  using T = detail::borrowed_element<decltype((*std::begin(structs)).*member)>;
  std::vector<array_ref<T>> arrays;
  arrays.reserve(static_cast<std::size_t>(std::distance(std::begin(structs), std::end(structs))));
  for (auto& each : structs)
    arrays.emplace_back(detail::range_data(each.*member), std::size(each.*member));
  return xferkit::list(arrays);
}

/// The rows of `table` that `indices` names, in that order. A row has `width` elements. The indices
/// are integers in host memory; their values are read at each use, but the view keeps their address
/// and count.
template <class Table, class Indices, class T = detail::borrowed_element<Table>,
          class Index = detail::borrowed_element<Indices>>
view<T> rows(Table&& table, std::size_t width, Indices&& indices) {
  static_assert(
      std::is_integral_v<Index> && sizeof(Index) <= 8 && !std::is_same_v<const Index, const bool>,
      "indices are integers that number rows");
  detail::view_spec spec = detail::point_at(detail::range_data(table), width);
  spec.kind = detail::view_spec::form::rows;
  spec.capacity = detail::product_of(std::size(table), sizeof(T));
  spec.count = detail::product_of(width, std::size(indices));
  spec.indices = {detail::range_data(indices), std::size(indices), sizeof(Index),
                  std::is_signed_v<Index>};
  return view<T>(std::move(spec));
}

/// One member of each struct. A member that is an array or a `std::array` gives its elements.
template <class Structs, class Member, class Owner, class S = detail::borrowed_element<Structs>>
auto field(Structs&& structs, Member Owner::*member) {
  static_assert(std::is_base_of_v<Owner, S>, "the member belongs to another struct");
  using element = typename detail::member_element<Member>::type;
  using T = std::conditional_t<std::is_const_v<S>, const element, element>;
  constexpr std::size_t element_size = sizeof(T);
  S* const first = detail::range_data(structs);
  detail::view_spec spec = detail::point_at(
      first == nullptr ? nullptr : reinterpret_cast<T*>(std::addressof(first->*member)),
      sizeof(Member) / element_size);
  spec.add_dimension(std::size(structs), sizeof(S));
  return view<T>(std::move(spec));
}

/// The elements at `first[i * strides[0] + j * strides[1] + ...]`, with the last index varying
/// fastest. Strides count elements, and are not negative.
template <class T, std::size_t Rank>
view<T> box(T* const& first, const detail::any_size (&extents)[Rank],
            const detail::any_size (&strides)[Rank]) {
  return view<T>(detail::box_at(first, extents, strides));
}
/// The same from the start of a range, which the box must not leave.
template <class Range, std::size_t Rank, class T = detail::borrowed_element<Range>>
view<T> box(Range&& range, const detail::any_size (&extents)[Rank],
            const detail::any_size (&strides)[Rank]) {
  detail::view_spec spec = detail::box_at(detail::range_data(range), extents, strides);
  spec.capacity = detail::product_of(std::size(range), sizeof(T));
  return view<T>(std::move(spec));
}
/// The same for a type like `std::mdspan` or `Kokkos::View`: it has `rank()`, `extent(i)`,
/// `stride(i)`, and `data_handle()` or `data()`. The last index varies fastest, whatever the
/// layout. One whose accessor computes its elements does not compile, and one whose layout is not
/// strided throws `errc::invalid_argument`.
template <class Array, class First = decltype(detail::first_of(std::declval<Array&>(), 0)),
          class T = std::remove_pointer_t<First>,
          class = decltype(std::declval<Array&>().extent(0))>
view<T> box(Array&& array) {
  static_assert(std::is_lvalue_reference_v<Array> ||
                    std::is_same_v<First, decltype(detail::first_of(std::as_const(array), 0))>,
                "the array must outlive the box: give it a name");
  constexpr std::size_t rank = detail::rank_of<std::decay_t<Array>>(0);
  T* const first = detail::first_of(array, 0);
  if (!detail::is_plain_memory(array, first, 0)) detail::refuse_gaps();
  detail::view_spec spec = detail::point_at(first);
  if constexpr (rank != 0) {
    for (std::size_t i = 0; i < rank; ++i) {
      spec.add_dimension(
          static_cast<std::size_t>(array.extent(i)),
          detail::forward_stride(static_cast<std::size_t>(array.stride(i)), sizeof(T)));
    }
  }
  return view<T>(std::move(spec));
}
/// The same for an Eigen matrix, or a row, block or transpose of one: row after row, whatever its
/// storage order.
template <class Matrix, class = decltype(std::declval<Matrix&>().rowStride())>
auto box(Matrix&& matrix) {
  static_assert(
      std::is_lvalue_reference_v<Matrix> ||
          !std::is_same_v<std::decay_t<Matrix>, typename std::decay_t<Matrix>::PlainObject>,
      "the matrix must outlive the box: give it a name");
  return xferkit::box(matrix.data(), {matrix.rows(), matrix.cols()},
                      {matrix.rowStride(), matrix.colStride()});
}

}  // namespace xferkit
