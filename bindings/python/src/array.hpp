#pragma once

#include <xferkit/chunk.hpp>

#include <cstdint>
#include <vector>

#include "interpreter.hpp"

namespace xferkit::python {

using sizes = std::vector<std::ptrdiff_t>;

/// Elements on a grid.
struct box {
  std::byte* data = nullptr;
  sizes shape;
  sizes strides;  ///< In bytes.

  [[nodiscard]] std::size_t count() const;
  /// Whether the elements lie together, in C's order.
  [[nodiscard]] bool is_dense(std::size_t element_size) const;
  /// The indices from `begin` up to `end` on one axis.
  [[nodiscard]] box part(std::size_t axis, std::ptrdiff_t begin, std::ptrdiff_t end) const;
  /// One index on the first axis, without that axis.
  [[nodiscard]] box row(std::ptrdiff_t index) const;
};

/// Where the elements of any framework's array are. Only a plain one has data and strides.
struct array : box {
  static constexpr int on_host = -1;
  enum class form {
    plain,
    joined,     ///< The members follow each other along the first axis.
    flattened,  ///< The members' elements follow each other on the only axis.
    taken,      ///< Rows of the only member.
  };

  nb::object owner;  ///< Keeps the memory alive.
  nb::object dtype;
  std::size_t element_size = 1;
  bool writable = false;
  int device = on_host;
  /// Those whose earlier work may be using it. Null is the legacy default stream.
  std::vector<stream_t> streams;

  form kind = form::plain;
  std::vector<box> members;
  const std::int64_t* indices = nullptr;  ///< Of the rows that are taken, all within the table.
  std::size_t index_count = 0;

  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] bool is_list() const { return kind == form::joined || kind == form::flattened; }
  /// A plain array in the same memory.
  [[nodiscard]] array at(box place) const;
};

[[nodiscard]] sizes dense_strides(const sizes& shape, std::ptrdiff_t step);
[[nodiscard]] nb::tuple tuple_of(const sizes& values);
[[nodiscard]] bool have_one_type(const array& a, const array& b);
/// Adds those of `more` that are new.
void add_streams(std::vector<stream_t>& streams, const std::vector<stream_t>& more);

/// Raises a Python exception of this kind.
template <class... Arguments>
[[noreturn]] void refuse(PyObject* kind, const char* format, const Arguments&... arguments) {
  PyErr_SetObject(kind, nb::str(format).format(arguments...).ptr());
  throw nb::python_error();
}

/// `Array`, and the ways to make one from a framework's array.
void define_arrays(nb::module_& module);

}  // namespace xferkit::python
