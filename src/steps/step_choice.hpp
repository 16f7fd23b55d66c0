#pragma once

#include <optional>
#include <string>

#include "steps/step_layout.hpp"

namespace xferkit::detail {

/// What a plan and the machine leave a job with steps to choose from.
struct step_limits {
  std::size_t device_room = 0;
  std::optional<std::size_t> fuse;
  std::optional<std::size_t> chunk_bytes;  ///< 0 for one chunk.
  std::optional<std::size_t> slots;
  std::string why_whole;  ///< If not empty, each step must be one call.
  std::size_t threads = 1;
};

/// The bytes of one row in the busier direction: what a plan's `chunk` is divided by.
[[nodiscard]] std::size_t row_weight(const bound_job& job, const step_layout& laid);

/// Sets `laid.division` to the one that is expected to take least time. The rows must have been
/// laid. Throws `errc::out_of_memory` if none fits, and `errc::unsupported` if the job must be
/// whole but its chunks are bounded.
void choose_division(const bound_job& job, const step_limits& limits, step_layout& laid);

}  // namespace xferkit::detail
