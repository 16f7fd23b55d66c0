#include "transfer/staging.hpp"

#include <algorithm>

#include "util/arithmetic.hpp"

namespace xferkit::detail {

std::size_t staging_work(std::size_t bytes, std::size_t piece_bytes, const profile& host) {
  if (piece_bytes == 0) return bytes;
  return saturating_multiply(bytes, divide_up(host.cheapest_stretch, piece_bytes));
}

std::size_t useful_staging_threads(std::size_t bytes, std::size_t most) {
  return std::clamp<std::size_t>(bytes / host_profile().least_bytes_a_thread, 1, most);
}

std::size_t usual_staging_threads(std::size_t bytes, std::size_t most, const profile& host) {
  if (bytes <= 2 * host.least_bytes_a_thread) return 1;
  return std::min(
      {most, host.threads_for_the_link, floor_power_of_two(bytes / host.least_bytes_a_thread)});
}

// A ring that is larger than the cores' own caches together has left them before the link needs it.
std::size_t usual_staging_depth(std::size_t bytes, std::size_t chunk_bytes,
                                std::size_t most_bytes) {
  constexpr std::size_t deepest = 20;
  const profile& host = host_profile();
  const std::size_t beyond_the_caches = host.team_cache_bytes() / 4 * 5;
  if (bytes < beyond_the_caches) return least_staging_depth;
  const std::size_t block = chunk_bytes == 0 ? host.largest_job_block : chunk_bytes;
  return std::clamp(std::min(beyond_the_caches, most_bytes) / block, least_staging_depth, deepest);
}

std::size_t usual_staging_block(std::size_t bytes, std::size_t chunk_bytes, std::size_t depth,
                                std::size_t pinned_budget) {
  const profile& host = host_profile();
  // A chunk should fit in one block together with its halo, and a whole buffer should take several.
  const std::size_t wanted =
      std::max(saturating_add(chunk_bytes, chunk_bytes / 4),
               std::clamp(floor_power_of_two(bytes / 4), 256 * kib, host.largest_job_block));
  const std::size_t ring = std::min(host.largest_job_ring, room_for_a_ring(pinned_budget));
  const std::size_t most = round_down(ring / std::max<std::size_t>(depth, 1), 256);
  return std::max<std::size_t>(std::min(wanted, most), 256);
}

// Few threads are the limit themselves. Many have time to demote, which only a job that fits in
// their caches needs. Short rows that are stored in a cache fetch each line before they fill it.
staging_cache usual_staging_cache(std::size_t bytes, std::size_t threads, std::size_t piece_bytes,
                                  const profile& host) {
  if (bytes < host.core_cache_bytes) return staging_cache::keep;
  const bool short_rows = piece_bytes >= 64 && piece_bytes < 2 * kib;
  if (threads < host.threads_with_time_to_spare || short_rows) return staging_cache::bypass;
  return bytes <= host.team_cache_bytes() && host.can_demote ? staging_cache::demote
                                                             : staging_cache::keep;
}

bool is_worth_a_ramp(std::size_t bytes) {
  return bytes >= host_profile().bytes_worth_a_ramp;
}

bool is_worth_streaming(std::size_t bytes) {
  return bytes > 2 * host_profile().core_cache_bytes;
}

std::size_t ramped_size(std::size_t full, std::size_t index, std::size_t remaining) {
  constexpr std::size_t doublings = 3;
  const std::size_t smallest = std::max<std::size_t>(full >> doublings, 1);
  const std::size_t rising = index < doublings ? smallest << index : full;
  if (remaining < 2 * smallest) return std::min(full, std::max<std::size_t>(remaining, 1));
  return std::min({full, rising, round_up(remaining / 2, smallest)});
}

}  // namespace xferkit::detail
