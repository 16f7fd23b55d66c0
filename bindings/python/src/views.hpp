#pragma once

// Arrays in the engine's terms.

#include <xferkit/detail/view_spec.hpp>

#include <vector>

#include "array.hpp"
#include "context/copies.hpp"

namespace xferkit::python {

/// The elements in C's order.
[[nodiscard]] detail::view_spec view_of(const array& seen);

/// Adds the views that copy one to the other. Throws if they do not match.
void add_copy(const array& source, const array& destination, std::vector<detail::copy_pair>& pairs);

}  // namespace xferkit::python
