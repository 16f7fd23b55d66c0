#pragma once

#include "run/engine.hpp"

namespace xferkit::detail {

/// Whether the inputs repeat one value each, so that a chunk that read the wrong part would still
/// get the right result. Split inputs decide, if there are any.
[[nodiscard]] bool inputs_are_constant(const bound_job& job, engine& machine);

}  // namespace xferkit::detail
