#pragma once

#include "device/backend.hpp"
#include "job/bound_job.hpp"
#include "platform/team.hpp"

namespace xferkit::detail {

/// Checks every declaration and asks the device where each buffer lives. Fills `bound`, whose
/// storage is reused. Throws `errc::invalid_argument`, naming the buffer.
void bind(const job_data& job, const backend& device, team& workers, bound_job& bound);

/// Finds out what kind of memory `buffer.rows` is. Partly pinned memory counts as pageable.
void locate_memory(bound_buffer& buffer, device_memory& memory);

}  // namespace xferkit::detail
