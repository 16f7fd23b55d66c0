#pragma once

// A function sees a box with its last index varying fastest. If the box is column-major or
// permuted, walking it in that order would fetch a cache line for every element. So the host walks
// a chunk by rising addresses, and a kernel puts the elements in their places.

#include <cstddef>
#include <vector>

#include "transfer/request.hpp"

namespace xferkit::detail {

/// Whether it is host memory that gains by that.
[[nodiscard]] bool is_out_of_order(const located_view& host);

/// The box with its axes by rising stride.
[[nodiscard]] strided_box sorted_box(const strided_box& box);

/// The copy of a range of `host` to `window`, as a few boxes in memory order.
[[nodiscard]] std::vector<copy_leg> legs_in_memory_order(const view& host, std::size_t offset,
                                                         std::size_t bytes, std::byte* window);

}  // namespace xferkit::detail
