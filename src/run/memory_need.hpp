#pragma once

#include <xferkit/policy.hpp>

#include <optional>

#include "job/layout.hpp"
#include "memory/scratch.hpp"

namespace xferkit::detail {

struct engine;

/// Adds what the call for this chunk has just asked for to what is known of the job.
void learn_scratch(const bound_job& job, const chunk& part, scratch& source);
void forget_scratch(const bound_job& job, scratch& source);
/// What that has shown, for another context to take over where it knows nothing of the job yet.
[[nodiscard]] std::vector<scratch_sample> scratch_samples(const bound_job& job,
                                                          const scratch& source);
void adopt_scratch(const bound_job& job, const std::vector<scratch_sample>& samples,
                   scratch& source);
/// Nothing if no size of chunk would leave it room, since tiny ones would only add their calls.
[[nodiscard]] std::optional<scratch_history> history_to_plan_by(const bound_job& job,
                                                                const scratch& source);
/// How the job's scratch memory grows with a chunk, as far as its calls have shown.
[[nodiscard]] chunk_memory learned_scratch(const bound_job& job, const scratch& source);
/// The same for the largest of these chunks.
[[nodiscard]] std::size_t expected_scratch(const bound_job& job, const layout& laid,
                                           const scratch& source);

/// What policies may know of a job, with its learned scratch memory.
[[nodiscard]] job_shape describe(const bound_job& job, const engine& machine);

/// Fills `laid`, whose storage is reused. Throws the reason if the job, the device or a budget
/// rules the schedule out. Scratch memory does not count: a run is not refused on a guess.
void lay_out_within_budgets(const bound_job& job, const schedule& planned, engine& machine,
                            const layout_scope& scope, layout& laid);
[[nodiscard]] layout lay_out_within_budgets(const bound_job& job, const schedule& planned,
                                            engine& machine);

/// Whether the library may pick this schedule for the job: the same, and it also throws if smaller
/// chunks would leave room for the expected scratch memory, and these do not.
layout check_schedule(const bound_job& job, const schedule& planned, engine& machine);

/// Throws `errc::out_of_memory` unless the expected scratch memory fits beside the layout's own.
void require_scratch_room(const bound_job& job, const layout& laid, engine& machine);

/// Where the budget is nearly used up, takes the scratch memory that a run is expected to need
/// beside its `own` device memory.
void reserve_scratch(std::size_t expected, std::size_t own, engine& machine);

}  // namespace xferkit::detail
