#pragma once

#include "device/backend.hpp"
#include "job/bound_job.hpp"
#include "platform/team.hpp"

namespace xferkit::detail {

/// Checks every declaration and asks the device where each buffer lives. Fills `bound`, whose
/// storage is reused. Throws `errc::invalid_argument`, naming the buffer.
void bind(const job_data& job, const backend& device, team& workers, bound_job& bound);

/// Whether `bind` reads offsets, so that work which may be writing them must end first.
[[nodiscard]] bool reads_host_memory_to_bind(const job_data& job);

}  // namespace xferkit::detail
