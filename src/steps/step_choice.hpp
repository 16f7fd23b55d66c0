#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "memory/scratch.hpp"
#include "steps/step_layout.hpp"

namespace xferkit::detail {

/// One call of a job's function, from its start until its work had ended.
struct timed_call {
  std::size_t items = 0;
  double seconds = 0;
};

/// What a job's function costs for each call, and for each item on top of that.
struct step_costs {
  double seconds_a_call = 0;
  double seconds_an_item = 0;
};

/// The bytes of scratch memory that a job's function has been seen to ask for.
struct step_scratch {
  double a_call = 0;
  double an_item = 0;

  [[nodiscard]] std::size_t for_calls_of(std::size_t items) const {
    return static_cast<std::size_t>(
        std::min(a_call + an_item * static_cast<double>(items), 0x1p60));
  }
};

[[nodiscard]] step_scratch scratch_of(const bound_job& job, const scratch& source);

/// From calls of two sizes, the first of which may have had to load its kernel.
[[nodiscard]] step_costs costs_of(const std::vector<timed_call>& calls);

/// What a plan and the machine leave a job with steps to choose from.
struct step_limits {
  std::size_t device_room = 0;
  std::optional<std::size_t> fuse;
  std::optional<std::size_t> chunk_bytes;  ///< 0 for one chunk.
  std::optional<std::size_t> slots;
  std::string why_whole;  ///< If not empty, each step must be one call.
  std::size_t threads = 1;
  step_costs costs;
  step_scratch scratch;
  bool is_users_plan = false;  ///< Then it is not refused on a guess about scratch memory.
  bool must_travel = false;    ///< The rows pass through a ring even if they would all fit.
};

/// The bytes of one row in the busier direction: what a plan's `chunk` is divided by.
[[nodiscard]] std::size_t row_weight(const bound_job& job, const step_layout& laid);

/// Sets `laid.division` to the one that is expected to take least time. The rows must have been
/// laid. Throws `errc::out_of_memory` if none fits, and `errc::unsupported` if the job must be
/// whole but its chunks are bounded.
void choose_division(const bound_job& job, const step_limits& limits, step_layout& laid);

/// The same for a run that has begun, and so must keep the memory that it has. `spare_room` is for
/// scratch memory. `laid` is left as it is if nothing better fits.
void choose_division_again(const bound_job& job, const step_limits& limits, std::size_t spare_room,
                           step_layout& laid);

}  // namespace xferkit::detail
