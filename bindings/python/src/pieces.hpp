#pragma once

// Arrays that are made of others, and the parts of an array.

#include <utility>
#include <vector>

#include "array.hpp"

namespace xferkit::python {

/// Throws unless one can be copied to the other, whatever their element types.
void require_fit(const array& source, const array& destination);

/// The same copy as pairs of plain arrays, if a list meets a plain array. Otherwise just the two.
[[nodiscard]] std::vector<std::pair<array, array>> split(const array& source,
                                                         const array& destination);

void define_pieces(nb::module_& module);

}  // namespace xferkit::python
