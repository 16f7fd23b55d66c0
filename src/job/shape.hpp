#pragma once

#include <xferkit/policy.hpp>

#include "device/backend.hpp"
#include "job/bound_job.hpp"

namespace xferkit::detail {

/// Why the declarations allow only one chunk; empty if they allow more.
[[nodiscard]] std::string why_unsplittable(const bound_job& job, const capabilities& device);

/// Why the `.cpu` function cannot share the work; empty if it can.
[[nodiscard]] std::string why_no_cpu_share(const bound_job& job, const capabilities& device);

// The reasons above bind every plan. The ones below bind only the plans that the library picks
// itself: a user who names a plan accepts its rounding.

/// Why chunks would change the results' rounding; empty if they would not, or a tolerance allows
/// it.
[[nodiscard]] std::string why_chunks_round(const bound_job& job);
/// The same for letting the CPU compute.
[[nodiscard]] std::string why_cpu_rounds(const bound_job& job);

[[nodiscard]] job_shape describe(const bound_job& job, const capabilities& device);

/// Reads a sample of each input, and sets `buffer_shape::packable` where packing would save much.
void mark_packable(const bound_job& job, const device_description& device, job_shape& shape);

}  // namespace xferkit::detail
