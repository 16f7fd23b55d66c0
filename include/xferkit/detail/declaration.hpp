#pragma once

#include <xferkit/chunk.hpp>
#include <xferkit/detail/range.hpp>
#include <xferkit/detail/view_spec.hpp>
#include <xferkit/export.hpp>
#include <xferkit/kinds.hpp>

#include <cstddef>
#include <cstring>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

struct float2;
struct float3;
struct float4;
struct double2;
struct double3;

namespace xferkit::detail {

/// A `reduce` buffer's identity and operation, without their types.
class XFERKIT_EXPORT reduction {
 public:
  virtual ~reduction() = default;
  [[nodiscard]] virtual const void* identity() const = 0;
  virtual void combine(void* total, const void* partial, std::size_t count) const = 0;
};

template <class T, class Operation>
class typed_reduction final : public reduction {
 public:
  typed_reduction(const T& identity, Operation operation)
      : identity_(identity), operation_(std::move(operation)) {}

  [[nodiscard]] const void* identity() const override { return &identity_; }

  void combine(void* total, const void* partial, std::size_t count) const override {
    auto* totals = static_cast<T*>(total);
    const auto* partials = static_cast<const T*>(partial);
    for (std::size_t i = 0; i < count; ++i) totals[i] = operation_(totals[i], partials[i]);
  }

 private:
  T identity_;
  mutable Operation operation_;
};

/// The number type that an element is made of, for comparing within a tolerance.
template <class T, class = void>
struct scalar_of {
  using type = std::remove_all_extents_t<T>;
};
template <class T>
struct scalar_of<T, std::void_t<typename T::value_type>> : scalar_of<typename T::value_type> {};
template <>
struct scalar_of<::float2> : scalar_of<float> {};
template <>
struct scalar_of<::float3> : scalar_of<float> {};
template <>
struct scalar_of<::float4> : scalar_of<float> {};
template <>
struct scalar_of<::double2> : scalar_of<double> {};
template <>
struct scalar_of<::double3> : scalar_of<double> {};

template <class Scalar>
double read_scalar(const void* address) {
  Scalar value;
  std::memcpy(static_cast<void*>(&value), address, sizeof(Scalar));
  return static_cast<double>(value);
}

struct tolerance {
  double relative = 0;
  double absolute = 0;
  std::size_t scalar_size = 0;
  double (*read)(const void*) = nullptr;  ///< Null: compare bit for bit.
};

struct element_type {
  std::size_t size = 1;
  std::size_t alignment = 1;
  bool exact = false;  ///< Holds neither floating-point numbers nor padding.
  bool composite = false;
};

template <class T>
constexpr element_type describe_element() {
  if constexpr (std::is_void_v<T>) {
    static_assert(!std::is_void_v<T>, "void has no elements: cast to their type, or to std::byte*");
    return {};
  } else {
    constexpr bool copyable = is_bitwise_copyable<std::remove_const_t<T>>::value;
    static_assert(copyable || !is_range<T>,
                  "these elements are arrays that lie elsewhere: take them with "
                  "xferkit::list(arrays), or list(structs, &member)");
    static_assert(copyable || is_range<T>,
                  "xferkit moves elements as bytes: use a trivially copyable type, or specialise "
                  "xferkit::is_bitwise_copyable");
    return {sizeof(T), alignof(T), std::has_unique_object_representations_v<T>,
            !std::is_scalar_v<T>};
  }
}

struct margins {
  std::size_t before = 0;
  std::size_t after = 0;
};

enum class division { whole, even, ragged };

/// Everything that a user said about one buffer. Nothing here is checked until the job runs.
struct declaration {
  void* data = nullptr;
  std::size_t count = 0;
  element_type element;
  buffer_role role = buffer_role::in;
  division divided = division::whole;
  std::size_t per_item = 1;
  margins halo;
  margins ghosts;
  offset_list offsets;
  bool is_region = false;  ///< If so, `count` is its number of rows.
  std::size_t width = 0;
  std::size_t pitch = 0;
  std::shared_ptr<const view_spec> view;  ///< If there is one, it stands in for `data`.
  bool overwritable = false;              ///< An `in` that was declared with `copy_of`.
  bool is_state = false;                  ///< An `inout` that was declared with `state`.
  /// For a `kept_part`: the device memory that holds `kept_count` of the elements.
  void* kept = nullptr;
  std::size_t kept_count = 0;
  detail::tolerance tolerance;
  bool no_mapping = false;
  bool stays_on_device = false;
  bool any_order = false;
  std::size_t results_per_item = 0;  ///< 0: unbounded.
  std::size_t* appended = nullptr;
  std::shared_ptr<const detail::reduction> reduction;
  std::string name;
};

/// One argument of a job's function, without its type.
struct argument {
  void* data = nullptr;
  std::size_t first = 0;
  std::size_t count = 0;
  std::size_t pitch = 0;
  unsigned long long* counter = nullptr;
  void* next = nullptr;  ///< For a state.
};

template <class Parameter>
struct parameter;

template <class T>
struct parameter<T*> {
  using element = T;
  static T* from(const argument& raw) { return static_cast<T*>(raw.data); }
};

template <class T>
struct parameter<ragged<T>> {
  using element = T;
  static ragged<T> from(const argument& raw) {
    return {static_cast<T*>(raw.data), raw.first, raw.count};
  }
};

template <class T>
struct parameter<pitched<T>> {
  using element = T;
  static pitched<T> from(const argument& raw) { return {static_cast<T*>(raw.data), raw.pitch}; }
};

template <class T>
struct parameter<stepping<T>> {
  using element = T;
  static stepping<T> from(const argument& raw) {
    return {static_cast<const T*>(raw.data), static_cast<T*>(raw.next)};
  }
};

template <class T>
struct parameter<appender<T>> {
  using element = T;
  static appender<T> from(const argument& raw) {
    return {static_cast<T*>(raw.data), raw.counter, raw.count};
  }
};

}  // namespace xferkit::detail
