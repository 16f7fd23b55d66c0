#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "job/bound_job.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {

/// The bytes of split buffers that these items have in the busier direction, without halos.
[[nodiscard]] std::size_t weight_of(const bound_job& job, std::size_t begin, std::size_t end);

/// What chunks begin at a multiple of. Besides the job's `multiple_of`, it keeps pointers into the
/// buffers that are seen `in_place` as aligned as their first items, where `chunk_items` and the
/// budget allow that.
[[nodiscard]] std::size_t chunk_step(const bound_job& job,
                                     const std::function<bool(std::size_t buffer)>& in_place,
                                     std::size_t device_budget = too_large);

/// The fewest items that any chunk but the last has, if chunks begin at multiples of `step`.
[[nodiscard]] std::size_t least_chunk_items(const job_data& job, std::size_t step);

/// What a part of a job that is run on its own begins and ends at a multiple of.
[[nodiscard]] std::size_t part_step(const bound_job& job);

/// The last item boundary, a whole number of steps after `begin` and at least one, that keeps the
/// weight within `bytes`.
[[nodiscard]] std::size_t chunk_end(const bound_job& job, std::size_t begin, std::size_t step,
                                    std::size_t bytes);

/// How to cut a job.
struct cutting {
  std::size_t chunk_bytes = 0;  ///< 0: as few chunks as the job's `chunk_items` allow.
  bool ramp = false;
  std::size_t step = 1;
  std::size_t begin = 0;
  bool first_chunk_only = false;
};

/// Fills `bounds` so that chunk i is the items from `bounds[i]` up to `bounds[i + 1]`.
void cut_chunks(const bound_job& job, const cutting& rule, std::vector<std::size_t>& bounds);

}  // namespace xferkit::detail
