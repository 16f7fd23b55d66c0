#pragma once

// `data()` and `size()` do not make a range contiguous: an Eigen row and a Kokkos subview have
// both.

#include <xferkit/export.hpp>

#include <cstddef>
#include <string_view>  // The lightest header that declares std::data and std::size.
#include <type_traits>
#include <utility>

namespace xferkit::detail {

/// Overloads with a higher rank are tried first.
template <int Rank>
struct preference : preference<Rank - 1> {};
template <>
struct preference<0> {};

/// Throws `errc::invalid_argument`.
[[noreturn]] XFERKIT_EXPORT void refuse_gaps();

template <class Element, class T>
bool lies_at(Element& element, T* expected) {
  return &reinterpret_cast<const volatile char&>(element) ==
         reinterpret_cast<const volatile char*>(expected);
}

// Whether `count` elements, at least 2, follow each other from `first` on: by the type's own word
// (Eigen, Kokkos, others with one stride), or by where its first and last element lie.

template <class Range, class T>
auto is_contiguous(Range& range, T* /*first*/, std::size_t /*count*/, preference<6> /*rank*/)
    -> decltype(range.outerStride() == range.innerStride()) {
  return (range.innerSize() == 1 || range.innerStride() == 1) &&
         (range.outerSize() == 1 || range.outerStride() == range.innerSize());
}

template <class Range, class T>
auto is_contiguous(Range& range, T* /*first*/, std::size_t /*count*/, preference<5> /*rank*/)
    -> decltype(static_cast<bool>(range.span_is_contiguous())) {
  return range.span_is_contiguous();
}

template <class Range, class T>
auto is_contiguous(Range& range, T* first, std::size_t count, preference<4> /*rank*/)
    -> std::enable_if_t<std::is_lvalue_reference_v<decltype(*(range.begin() + 1))> &&
                            sizeof(*range.begin()) == sizeof(T),
                        bool> {
  const auto last = static_cast<std::ptrdiff_t>(count - 1);
  return lies_at(*range.begin(), first) && lies_at(*(range.begin() + last), first + last);
}

// Eigen's tensors are always dense, and refuse a single index.
template <class Range, class T>
auto is_contiguous(Range& /*range*/, T* /*first*/, std::size_t /*count*/, preference<3> /*rank*/)
    -> decltype(Range::NumIndices >= 0) {
  return true;
}

template <class Range, class T>
auto is_contiguous(Range& range, T* first, std::size_t count, preference<2> /*rank*/)
    -> std::enable_if_t<
        std::is_lvalue_reference_v<decltype(range[0])> && sizeof(range[0]) == sizeof(T), bool> {
  using index = decltype(std::size(range));
  return lies_at(range[index{0}], first) &&
         lies_at(range[static_cast<index>(count - 1)], first + (count - 1));
}

template <class Range, class T>
auto is_contiguous(Range& range, T* /*first*/, std::size_t /*count*/, preference<1> /*rank*/)
    -> decltype(range.stride() == 1) {
  return range.stride() == 1;
}

template <class Range, class T>
bool is_contiguous(Range& /*range*/, T* /*first*/, std::size_t /*count*/, preference<0> /*rank*/) {
  return true;
}

/// Whether one is a matrix by rows and the other by columns, so that a flat copy would scramble it.
template <class A, class B, class = void>
inline constexpr bool differ_in_order = false;
template <class A, class B>
inline constexpr bool
    differ_in_order<A, B, std::void_t<decltype(A::IsRowMajor), decltype(B::IsRowMajor)>> =
        !A::IsVectorAtCompileTime && !B::IsVectorAtCompileTime && !A::IsRowMajor != !B::IsRowMajor;
// Kokkos' views. Only a strided layout cannot be made from extents alone.
template <class A, class B>
inline constexpr bool differ_in_order<A, B,
                                      std::enable_if_t<A::array_layout::is_extent_constructible &&
                                                       B::array_layout::is_extent_constructible>> =
    A::traits::rank > 1 && B::traits::rank > 1 &&
    !std::is_same_v<typename A::array_layout, typename B::array_layout>;

}  // namespace xferkit::detail
