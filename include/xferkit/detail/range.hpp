#pragma once

#include <xferkit/detail/contiguity.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace xferkit::detail {

template <class T>
T* raw_pointer(T* pointer) {
  return pointer;
}

/// Unwraps pointers such as `thrust::device_ptr`.
template <class Fancy>
auto raw_pointer(const Fancy& pointer) -> decltype(pointer.get()) {
  return pointer.get();
}

template <class Range>
using range_pointer = decltype(detail::raw_pointer(std::data(std::declval<Range&>())));

/// Throws `errc::invalid_argument` if the range's elements lie apart.
template <class Range>
range_pointer<Range> range_data(Range& range) {
  const range_pointer<Range> first = detail::raw_pointer(std::data(range));
  const auto count = static_cast<std::size_t>(std::size(range));
  if (first != nullptr && count > 1 && !detail::is_contiguous(range, first, count, preference<6>{}))
    refuse_gaps();
  return first;
}

template <class Range, class = void>
inline constexpr bool is_range = false;
template <class Range>
inline constexpr bool is_range<
    Range, std::void_t<range_pointer<Range>, decltype(std::size(std::declval<Range&>()))>> = true;

/// A view, such as a span, is cheap to copy and does not pass its constness to its elements.
template <class Range, class = void>
inline constexpr bool is_view = false;
template <class Range>
inline constexpr bool is_view<Range, std::enable_if_t<is_range<Range>>> =
    std::conjunction_v<std::is_trivially_copyable<Range>,
                       std::is_same<range_pointer<Range>, range_pointer<const Range>>>;

/// Whether the elements of a forwarded `Range&&` outlive the call.
template <class Range>
inline constexpr bool is_borrowed =
    std::is_lvalue_reference_v<Range> ? is_range<Range> : is_view<std::remove_cv_t<Range>>;

/// The element type of a forwarded range. An owning temporary has none, so it does not compile.
template <class Range>
using borrowed_element =
    std::enable_if_t<is_borrowed<Range>, std::remove_pointer_t<range_pointer<Range>>>;

}  // namespace xferkit::detail
