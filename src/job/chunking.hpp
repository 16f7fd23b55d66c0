#pragma once

#include <cstddef>
#include <vector>

#include "job/bound_job.hpp"

namespace xferkit::detail {

/// The bytes of split buffers that these items have in the busier direction, without halos.
[[nodiscard]] std::size_t weight_of(const bound_job& job, std::size_t begin, std::size_t end);

/// The least step between chunks that keeps a pointer into `buffer` as aligned as its first item.
[[nodiscard]] std::size_t aligned_step(const bound_buffer& buffer);

/// The last item boundary, a whole number of steps after `begin` and at least one, that keeps the
/// weight within `bytes`.
[[nodiscard]] std::size_t chunk_end(const bound_job& job, std::size_t begin, std::size_t step,
                                    std::size_t bytes);

/// Fills `bounds` so that chunk i is the items from `bounds[i]` up to `bounds[i + 1]`.
void cut_chunks(const bound_job& job, std::size_t chunk_bytes, bool ramp, std::size_t step,
                std::vector<std::size_t>& bounds);

}  // namespace xferkit::detail
