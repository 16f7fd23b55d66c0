#pragma once

#include <xferkit/schedule.hpp>

#include <cstddef>

#include "transfer/profile.hpp"

namespace xferkit::detail {

// How bytes are staged unless a plan says otherwise, for copies and jobs alike. `bytes` are the
// staged ones of the busier direction.

/// As many dense bytes as would take a thread as long. `piece_bytes` is 0 if they lie together.
[[nodiscard]] std::size_t staging_work(std::size_t bytes, std::size_t piece_bytes,
                                       const profile& host = host_profile());
/// The most threads that would each have enough to stage.
[[nodiscard]] std::size_t useful_staging_threads(std::size_t bytes, std::size_t most);
[[nodiscard]] std::size_t usual_staging_threads(std::size_t bytes, std::size_t most,
                                                const profile& host = host_profile());
/// `chunk_bytes` is 0 for a transfer in one part. A ring takes at most `most_bytes`.
[[nodiscard]] std::size_t usual_staging_depth(std::size_t bytes, std::size_t chunk_bytes,
                                              std::size_t most_bytes);
[[nodiscard]] std::size_t usual_staging_block(std::size_t bytes, std::size_t chunk_bytes,
                                              std::size_t depth, std::size_t pinned_budget);
[[nodiscard]] staging_cache usual_staging_cache(std::size_t bytes, std::size_t threads,
                                                std::size_t piece_bytes = 0,
                                                const profile& host = host_profile());
/// What one direction's ring may take of the pinned budget.
[[nodiscard]] inline std::size_t room_for_a_ring(std::size_t pinned_budget) {
  return pinned_budget / 9 * 4;
}
[[nodiscard]] bool is_worth_a_ramp(std::size_t bytes);
/// Smaller results are worth leaving in the caches for whoever reads them next.
[[nodiscard]] bool is_worth_streaming(std::size_t bytes);

/// The size of piece `index` in a sequence that doubles up to `full` and halves again at its end.
[[nodiscard]] std::size_t ramped_size(std::size_t full, std::size_t index, std::size_t remaining);

}  // namespace xferkit::detail
