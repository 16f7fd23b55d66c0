#pragma once

#include "preload/counters.hpp"

namespace xferkit::preload {

/// The command's counters, mapped at the first call. Null if no command is watching.
[[nodiscard]] shared_counters* watching_counters() noexcept;

void add_copy(copy_counters& total, std::size_t bytes, double seconds) noexcept;

}  // namespace xferkit::preload
