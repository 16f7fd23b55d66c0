#pragma once

#include "job/bound_job.hpp"

namespace xferkit::detail {

/// Throws if a written buffer shares a byte with another buffer, or with a list of offsets.
/// Regions whose rows only interleave do not overlap, and neither do ghosts that nothing reads.
void check_overlaps(bound_job& job);

}  // namespace xferkit::detail
