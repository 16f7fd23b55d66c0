#include "transfer/staging.hpp"

#include <algorithm>

#include "platform/host_copy.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::detail {
namespace {

// Staging is not shared out in smaller pieces.
constexpr std::size_t least_bytes_a_thread = 16 * kib;
constexpr std::size_t largest_usual_block = 4 * mib;

}  // namespace

std::size_t useful_staging_threads(std::size_t bytes, std::size_t most) {
  return std::clamp<std::size_t>(bytes / least_bytes_a_thread, 1, most);
}

std::size_t usual_staging_threads(std::size_t bytes, std::size_t most) {
  constexpr std::size_t enough_for_the_link = 16;
  if (bytes <= 2 * least_bytes_a_thread) return 1;
  return std::min({most, enough_for_the_link, floor_power_of_two(bytes / least_bytes_a_thread)});
}

// A ring that is larger than the cores' own caches together has left them before the link needs it.
std::size_t usual_staging_depth(std::size_t bytes, std::size_t chunk_bytes,
                                std::size_t most_bytes) {
  constexpr std::size_t beyond_the_caches = 40 * mib;
  if (bytes < beyond_the_caches) return least_staging_depth;
  const std::size_t block = chunk_bytes == 0 ? largest_usual_block : chunk_bytes;
  return std::clamp<std::size_t>(std::min(beyond_the_caches, most_bytes) / block,
                                 least_staging_depth, 20);
}

std::size_t usual_staging_block(std::size_t bytes, std::size_t chunk_bytes, std::size_t depth,
                                std::size_t pinned_budget) {
  constexpr std::size_t most_ring_bytes = 60 * mib;  // Both rings together stay under 128 MiB.
  // A chunk should fit in one block together with its halo, and a whole buffer should take several.
  const std::size_t wanted =
      std::max(saturating_add(chunk_bytes, chunk_bytes / 4),
               std::clamp(floor_power_of_two(bytes / 4), 256 * kib, largest_usual_block));
  const std::size_t ring = std::min(most_ring_bytes, pinned_budget / 9 * 4);
  const std::size_t most = round_down(ring / std::max<std::size_t>(depth, 1), 256);
  return std::max<std::size_t>(std::min(wanted, most), 256);
}

// Few threads are the limit themselves. Many have time to demote, which only a job that fits in
// their caches needs. Short rows that are stored in a cache fetch each line before they fill it.
staging_cache usual_staging_cache(std::size_t bytes, std::size_t threads, std::size_t piece_bytes) {
  if (bytes < 2 * mib) return staging_cache::keep;
  const bool short_rows = piece_bytes >= 64 && piece_bytes < 2 * kib;
  if (threads < 12 || short_rows) return staging_cache::bypass;
  return bytes <= 32 * mib && can_demote() ? staging_cache::demote : staging_cache::keep;
}

bool is_worth_a_ramp(std::size_t bytes) {
  return bytes >= 8 * mib;
}

bool is_worth_streaming(std::size_t bytes) {
  return bytes > 4 * mib;
}

std::size_t ramped_size(std::size_t full, std::size_t index, std::size_t remaining) {
  constexpr std::size_t doublings = 3;
  const std::size_t smallest = std::max<std::size_t>(full >> doublings, 1);
  const std::size_t rising = index < doublings ? smallest << index : full;
  if (remaining < 2 * smallest) return std::min(full, std::max<std::size_t>(remaining, 1));
  return std::min({full, rising, round_up(remaining / 2, smallest)});
}

}  // namespace xferkit::detail
