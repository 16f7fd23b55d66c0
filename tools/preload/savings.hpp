#pragma once

#include "preload/router.hpp"

namespace xferkit::preload {

/// How much less of the call's `seconds` one of its pageable copies would have taken from a pin.
[[nodiscard]] double gain_by_pinning(const copy_list& calls, const copy_call& one,
                                     const copy_record& record, double seconds);

/// Counts what the summary needs to say how much time pageable copies saved, or could save.
void count_savings(const copy_list& calls, const copy_record& record, double seconds,
                   shared_counters& counters) noexcept;

}  // namespace xferkit::preload
