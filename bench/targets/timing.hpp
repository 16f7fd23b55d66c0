#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace xferkit::targets {

using action = std::function<void()>;
/// One contestant's turn. It gives the seconds that count.
using turn = std::function<double()>;

[[nodiscard]] double seconds_of(const action& run);

/// Times `run` as one call among many. It runs untimed first, for longer than idle workers spin, so
/// that a turn inherits nothing from the contestant before it.
[[nodiscard]] turn warm(action run);

/// Times one call, after a pause in which the workers fall asleep.
[[nodiscard]] turn after_pause(action run);

/// The contestants take turns, so that drift hits them alike, until they have had `least_rounds`
/// each and `seconds` have passed. Gives each one's median.
[[nodiscard]] std::vector<double> interleave(const std::vector<turn>& contestants,
                                             std::size_t least_rounds, double seconds);

}  // namespace xferkit::targets
