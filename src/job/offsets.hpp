#pragma once

#include <xferkit/detail/job_data.hpp>

#include "device/device_memory.hpp"
#include "platform/team.hpp"

namespace xferkit::detail {

/// Throws unless a `split_at` buffer has items + 1 offsets that never decrease and stay in its
/// data.
void check_offsets(const job_data& job, const declaration& buffer, device_memory& memory,
                   team& workers);

}  // namespace xferkit::detail
