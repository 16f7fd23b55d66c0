#pragma once

// The memory that tuning's copies of a job's buffers take.

#include "run/engine.hpp"
#include "util/units.hpp"

namespace xferkit::detail {

/// A copy has this much more, so that it can be as aligned as its original.
inline constexpr std::size_t copy_slack = 4 * kib;

/// For a copy of the first `bytes`.
[[nodiscard]] std::size_t room_for_copy(const bound_buffer& buffer, std::size_t bytes);
/// Gives the first `bytes` of a view stretches of the same lengths, from `start` on.
void compact(bound_buffer& buffer, std::size_t bytes, std::byte* start);
/// How much of an `append` target the first items can fill.
[[nodiscard]] std::size_t appended_at_most(const bound_buffer& target, std::size_t items);

/// How many of a job's items `tune` can work on within the budgets: all, or a prefix.
[[nodiscard]] std::size_t affordable_items(const bound_job& job, engine& machine);

}  // namespace xferkit::detail
