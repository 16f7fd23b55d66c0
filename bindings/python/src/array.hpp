#pragma once

#include <xferkit/chunk.hpp>
#include <xferkit/detail/view_spec.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "interpreter.hpp"

namespace xferkit::python {

using sizes = std::vector<std::ptrdiff_t>;

/// Where the elements of any framework's array are.
struct array {
  static constexpr int on_host = -1;

  nb::object owner;  ///< Keeps the memory alive.
  nb::object dtype;
  std::size_t element_size = 1;
  sizes shape;
  bool writable = false;
  int device = on_host;
  /// Those whose earlier work may be using it. Null is the legacy default stream, as the current
  /// stream of the array's framework.
  std::vector<stream_t> streams;

  std::byte* data = nullptr;
  sizes strides;  ///< In bytes.
  /// For a list or for rows, in place of `data` and `strides`.
  std::optional<detail::view_spec> pieces;

  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] std::size_t bytes() const { return detail::product_of(count(), element_size); }
  /// The elements in C's order.
  [[nodiscard]] detail::view_spec view() const;
};

[[nodiscard]] inline bool is_dense(const detail::view_spec& spec) {
  return spec.kind == detail::view_spec::form::box && spec.rank == 0;
}

/// Adds those of `more` that are new.
void add_streams(std::vector<stream_t>& streams, const std::vector<stream_t>& more);

/// Throws unless one can be copied to the other. Gives their views, in an order that suits both.
[[nodiscard]] std::pair<detail::view_spec, detail::view_spec> pair_up(const array& source,
                                                                      const array& destination);

void define_arrays(nb::module_& module);

}  // namespace xferkit::python
