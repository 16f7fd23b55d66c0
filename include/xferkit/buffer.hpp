#pragma once

#include <xferkit/chunk.hpp>
#include <xferkit/detail/declaration.hpp>
#include <xferkit/detail/range.hpp>
#include <xferkit/kinds.hpp>
#include <xferkit/views.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace xferkit {

/// A declared buffer, which the job's function receives as a `Parameter`.
///
/// Made by `in`, `out`, `inout`, `copy_of`, `state`, `temporary`, `reduce` and `append`. It holds
/// an address and a length, and owns nothing. Each method returns a changed copy. A declaration
/// that does not fit its job is refused when the job is run or tuned, before anything is written.
template <class Parameter>
class [[nodiscard]] buffer {
  using element = typename detail::parameter<Parameter>::element;

 public:
  explicit buffer(detail::declaration declared) : declared_(std::move(declared)) {}

  /// Gives each item `per_item` elements (rows, in a region). The function sees only its chunk's
  /// part, with the pointer at item `c.begin`.
  buffer split(std::size_t per_item = 1) const {
    buffer next = *this;
    next.declared_.divided = detail::division::even;
    next.declared_.per_item = per_item;
    return next;
  }

  /// Gives item `i` the elements from `offsets[i]` up to `offsets[i + 1]`. There are items + 1
  /// offsets, integers that the host can read; they must live as long as the buffer.
  template <class Offset>
  buffer<ragged<element>> split_at(const Offset* offsets, std::size_t count) const {
    static_assert(std::is_integral_v<Offset>, "offsets are integers");
    static_assert(std::is_pointer_v<Parameter>, "split_at needs a plain in, out or inout buffer");
    detail::declaration next = declared_;
    next.divided = detail::division::ragged;
    next.offsets = {offsets, count, sizeof(Offset), std::is_signed_v<Offset>};
    return buffer<ragged<element>>(std::move(next));
  }
  template <class Range, class = detail::borrowed_element<Range>>
  buffer<ragged<element>> split_at(Range&& offsets) const {
    return split_at(detail::range_data(offsets), std::size(offsets));
  }

  /// On an `in` that is itself a list of items + 1 offsets: the function gets its chunk's
  /// `c.size + 1` of them, with the pointer at item `c.begin`.
  buffer split_offsets() const { return split().halo(0, 1).ghosts(0, 1); }

  /// On a split `in` or `state`: the function may also read this many items before and after its
  /// chunk, where the buffer has them. A `temporary` always has them, and they may be written.
  buffer halo(std::size_t before, std::size_t after) const {
    buffer next = *this;
    next.declared_.halo = {before, after};
    return next;
  }
  buffer halo(std::size_t each_side) const { return halo(each_side, each_side); }

  /// On a split buffer: it holds this many extra items before item 0 and after the last item.
  /// A halo reaches into them; they are never written.
  buffer ghosts(std::size_t before, std::size_t after) const {
    buffer next = *this;
    next.declared_.ghosts = {before, after};
    return next;
  }
  buffer ghosts(std::size_t each_side) const { return ghosts(each_side, each_side); }

  /// Lets a result `a` stand for the reference `b` if |a - b| <= absolute + relative * |b|; NaN
  /// equals NaN. For a struct, name the one number type that it is made of as `Scalar`.
  template <class Scalar = typename detail::scalar_of<std::remove_const_t<element>>::type>
  buffer tolerance(double relative, double absolute = 0) const {
    static_assert(std::is_constructible_v<double, Scalar> && sizeof(element) % sizeof(Scalar) == 0,
                  "name the number type that the element is made of: .tolerance<float>(...)");
    buffer next = *this;
    next.declared_.tolerance = {relative, absolute, sizeof(Scalar), &detail::read_scalar<Scalar>};
    return next;
  }

  /// The kernel never sees this buffer in host memory. Say so if it uses atomics on it.
  buffer no_mapping() const {
    buffer next = *this;
    next.declared_.no_mapping = true;
    return next;
  }

  /// On managed memory: the data starts and ends on the device, not on the host.
  buffer stays_on_device() const {
    buffer next = *this;
    next.declared_.stays_on_device = true;
    return next;
  }

  /// On `append`: no item gives more than this many results. Without that bound, each chunk in
  /// flight takes device memory for the whole target.
  buffer at_most(std::size_t results_per_item) const {
    buffer next = *this;
    next.declared_.results_per_item = results_per_item;
    return next;
  }

  /// On `append`: `tune` accepts the same results in another order.
  buffer any_order() const {
    buffer next = *this;
    next.declared_.any_order = true;
    return next;
  }

  /// The name in errors and advice. Unnamed buffers go by their position, counted from 1.
  buffer named(std::string name) const {
    buffer next = *this;
    next.declared_.name = std::move(name);
    return next;
  }

 private:
  template <class...>
  friend class job;

  detail::declaration declared_;
};

namespace detail {

template <buffer_role Role, class T>
declaration declare(T* data, std::size_t count) {
  static_assert(Role == buffer_role::in || !std::is_const_v<T>, "a written buffer cannot be const");
  declaration declared;
  declared.data = const_cast<std::remove_const_t<T>*>(data);
  declared.count = count;
  declared.element = describe_element<T>();
  declared.role = Role;
  return declared;
}

template <buffer_role Role, class T>
declaration declare(const region<T>& block) {
  declaration declared = declare<Role>(block.data, block.height);
  declared.is_region = true;
  declared.width = block.width;
  declared.pitch = block.pitch;
  return declared;
}

template <buffer_role Role, class T>
declaration declare(const xferkit::view<T>& elements) {
  declaration declared = declare<Role>(static_cast<T*>(nullptr), elements.size());
  declared.view = std::make_shared<view_spec>(elements.spec());
  return declared;
}

struct a_pointer_needs_its_number_of_elements {};

template <class Parameter>
buffer<Parameter> overwritable(declaration declared) {
  declared.overwritable = true;
  return buffer<Parameter>(std::move(declared));
}

template <class T>
buffer<stepping<T>> as_state(declaration declared) {
  declared.is_state = true;
  return buffer<stepping<T>>(std::move(declared));
}

}  // namespace detail

// Every declaration takes a pointer and a count, or a contiguous range that outlives the job.
// All but `reduce` and `append` also take a view.
// The memory may be pageable, pinned, managed or on the device.

/// A buffer that the function only reads.
template <class T>
buffer<const T*> in(T* data, std::size_t count) {
  return buffer<const T*>(detail::declare<buffer_role::in>(data, count));
}
template <class Range, class T = detail::borrowed_element<Range>>
buffer<const T*> in(Range&& range) {
  return xferkit::in(detail::range_data(range), std::size(range));
}
template <class T>
buffer<pitched<const T>> in(const region<T>& block) {
  return buffer<pitched<const T>>(detail::declare<buffer_role::in>(block));
}
template <class T>
buffer<const T*> in(const view<T>& elements) {
  return buffer<const T*>(detail::declare<buffer_role::in>(elements));
}

/// A buffer of which the function writes every element, and reads none before that.
template <class T>
buffer<T*> out(T* data, std::size_t count) {
  return buffer<T*>(detail::declare<buffer_role::out>(data, count));
}
template <class Range, class T = detail::borrowed_element<Range>>
buffer<T*> out(Range&& range) {
  return xferkit::out(detail::range_data(range), std::size(range));
}
template <class T>
buffer<pitched<T>> out(const region<T>& block) {
  return buffer<pitched<T>>(detail::declare<buffer_role::out>(block));
}
template <class T>
buffer<T*> out(const view<T>& elements) {
  return buffer<T*>(detail::declare<buffer_role::out>(elements));
}

/// A buffer that the function reads and writes, or writes only in part.
template <class T>
buffer<T*> inout(T* data, std::size_t count) {
  return buffer<T*>(detail::declare<buffer_role::inout>(data, count));
}
template <class Range, class T = detail::borrowed_element<Range>>
buffer<T*> inout(Range&& range) {
  return xferkit::inout(detail::range_data(range), std::size(range));
}
template <class T>
buffer<pitched<T>> inout(const region<T>& block) {
  return buffer<pitched<T>>(detail::declare<buffer_role::inout>(block));
}
template <class T>
buffer<T*> inout(const view<T>& elements) {
  return buffer<T*>(detail::declare<buffer_role::inout>(elements));
}

/// Like `in`, but the function gets a copy that it may overwrite. The original stays as it is.
/// Unless it is split, the job runs as one chunk.
template <class T, class Copy = std::remove_const_t<T>>
buffer<Copy*> copy_of(T* data, std::size_t count) {
  return detail::overwritable<Copy*>(detail::declare<buffer_role::in>(data, count));
}
template <class Range, class T = detail::borrowed_element<Range>>
buffer<std::remove_const_t<T>*> copy_of(Range&& range) {
  return xferkit::copy_of(detail::range_data(range), std::size(range));
}
template <class T, class Copy = std::remove_const_t<T>>
buffer<pitched<Copy>> copy_of(const region<T>& block) {
  return detail::overwritable<pitched<Copy>>(detail::declare<buffer_role::in>(block));
}
template <class T, class Copy = std::remove_const_t<T>>
buffer<Copy*> copy_of(const view<T>& elements) {
  return detail::overwritable<Copy*>(detail::declare<buffer_role::in>(elements));
}

/// Values that each step reads, as `stepping::now`, and writes anew, as `stepping::next`. They are
/// updated in place, and may have a halo. Elements that no step writes keep their values.
template <class T>
buffer<stepping<T>> state(T* data, std::size_t count) {
  return detail::as_state<T>(detail::declare<buffer_role::inout>(data, count));
}
template <class Range, class T = detail::borrowed_element<Range>>
buffer<stepping<T>> state(Range&& range) {
  return xferkit::state(detail::range_data(range), std::size(range));
}
template <class T>
buffer<stepping<T>> state(const view<T>& elements) {
  return detail::as_state<T>(detail::declare<buffer_role::inout>(elements));
}

/// Work space of `per_item` elements for each item of a chunk, with the pointer at item `c.begin`.
/// It never travels, and holds nothing at the start of a call. Unlike `chunk::scratch`, it is
/// known before the run, so plans leave room for it.
template <class T>
buffer<T*> temporary(std::size_t per_item = 1) {
  return buffer<T*>(detail::declare<buffer_role::temporary>(static_cast<T*>(nullptr), 0))
      .split(per_item);
}

// The compiler's error then says what is missing.
template <class T>
void in(T* const&, detail::a_pointer_needs_its_number_of_elements = {}) = delete;
template <class T>
void out(T* const&, detail::a_pointer_needs_its_number_of_elements = {}) = delete;
template <class T>
void inout(T* const&, detail::a_pointer_needs_its_number_of_elements = {}) = delete;
template <class T>
void state(T* const&, detail::a_pointer_needs_its_number_of_elements = {}) = delete;
template <class T>
void copy_of(T* const&, detail::a_pointer_needs_its_number_of_elements = {}) = delete;

/// A result that all chunks contribute to. Each chunk gets a partial result filled with `identity`;
/// the target becomes the partials combined elementwise by `operation(total, partial)`, on the
/// host and in chunk order. The target is a scalar or a range that the host can write; its old
/// value does not count.
template <class T, class Operation>
buffer<T*> reduce(T* target, std::size_t count, const std::remove_const_t<T>& identity,
                  Operation operation) {
  detail::declaration declared = detail::declare<buffer_role::reduce>(target, count);
  declared.reduction =
      std::make_shared<detail::typed_reduction<T, Operation>>(identity, std::move(operation));
  return buffer<T*>(std::move(declared));
}
template <class Target, class Identity, class Operation>
auto reduce(Target&& target, const Identity& identity, Operation operation) {
  using plain = std::remove_reference_t<Target>;
  if constexpr (detail::is_range<plain> && !std::is_same_v<plain, Identity>) {
    using element = detail::borrowed_element<Target>;
    return xferkit::reduce(detail::range_data(target), std::size(target),
                           static_cast<element>(identity), std::move(operation));
  } else {
    static_assert(std::is_lvalue_reference_v<Target>, "the target must outlive the job");
    return xferkit::reduce(std::addressof(target), 1, static_cast<plain>(identity),
                           std::move(operation));
  }
}

/// A varying number of results. The chunks' results are joined in order at the start of the target,
/// and `count` becomes their number. Only used bytes travel. If they do not fit, the run throws.
template <class T>
buffer<appender<T>> append(T* target, std::size_t capacity, std::size_t& count) {
  detail::declaration declared = detail::declare<buffer_role::append>(target, capacity);
  declared.appended = &count;
  return buffer<appender<T>>(std::move(declared));
}
template <class Range, class T = detail::borrowed_element<Range>>
buffer<appender<T>> append(Range&& target, std::size_t& count) {
  return xferkit::append(detail::range_data(target), std::size(target), count);
}

}  // namespace xferkit
