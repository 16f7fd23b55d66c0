#include "transfer/decide.hpp"

#include <algorithm>
#include <cmath>

#include "transfer/staging.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

// Streams that are stalled cannot share a ring: one that has started may sit behind another in a
// hardware queue, and would then hold the ring that the other needs. So each further stream gets
// half as much.
void shape_ring(const copy_facts& copy, const copy_means& means, const profile& host,
                schedule& ring) {
  constexpr std::size_t least_depth = 3;
  const std::size_t room = room_for_a_ring(means.pinned_budget);
  const std::size_t halvings = std::min<std::size_t>(means.busy_streams, 32);
  ring.depth = 1;
  ring.block_bytes = round_up(copy.bytes, 256);
  if (ring.block_bytes <= std::min(host.largest_single_block, room)) return;

  // One side lags a block behind the other, and each block costs a gap. Their sum is least here.
  const auto best = static_cast<std::size_t>(
      std::sqrt(static_cast<double>(copy.bytes) * static_cast<double>(host.bytes_between_blocks)));
  ring.block_bytes =
      std::max(round_down(std::min({std::max(best, host.largest_job_block), copy.bytes / 4,
                                    host.largest_copy_block >> halvings}),
                          host.least_copy_block),
               host.least_copy_block);
  // A large copy's ring must outgrow the cores' own caches.
  const std::size_t deepest =
      std::max((host.largest_copy_ring >> halvings) / ring.block_bytes, least_depth + 1);
  ring.depth = copy.bytes > host.team_cache_bytes() ? deepest : std::min(deepest, host.copy_depth);
  if (copy.queued && copy.bytes / host.most_queued_blocks > ring.block_bytes) {
    ring.block_bytes = round_up(copy.bytes / host.most_queued_blocks, host.least_copy_block);
    ring.depth = least_depth;
  }
  if (ring.block_bytes > room / ring.depth) ring.depth = least_depth;
  ring.block_bytes = std::min(ring.block_bytes, round_down(room / ring.depth, 256));
  ring.ramp = copy.bytes >= host.bytes_worth_a_ramp;
}

}  // namespace

chooser first_belief(const copy_facts& copy, std::size_t threads, const profile& host) {
  // Helpers that come late lose little against the caller alone, but much against the driver.
  const bool at_once = copy.in_loop || !copy.is_one_call;
  const std::size_t least = (at_once ? host.bytes_worth_helpers : host.bytes_worth_waking) *
                            (threads < host.many_threads ? 4 : 1);
  const std::size_t work = staging_work(copy.bytes, copy.piece_bytes, host);
  // On some hosts, one thread drains a ring more slowly than the driver does.
  const bool pays =
      threads == 1 ? !copy.goes_down && work >= host.bytes_worth_waking * 4 : work >= least;
  return {pays, host.best_rate_alone * static_cast<double>(copy.bytes + 1) /
                    static_cast<double>(work + 1)};
}

copy_decision decide(const copy_facts& copy, const copy_means& means, const chooser& history,
                     const profile& host) {
  const bool driver_will_do = copy.is_one_call && !copy.queued;
  const std::size_t work = staging_work(copy.bytes, copy.piece_bytes, host);
  if (driver_will_do && work < host.least_shared_bytes) return {copy_way::small};

  copy_decision made;
  if (copy.needs_ring) {
    shape_ring(copy, means, host, made.staging);
    if (means.pinned_budget < least_staging_budget && (driver_will_do || made.staging.depth > 1))
      return {copy_way::no_memory};
    if (driver_will_do && means.bytes_seen < host.bytes_worth_a_ring) return {copy_way::early};
  }
  made.is_timed = work >= host.least_shared_bytes && (driver_will_do || means.threads > 1);
  // A queued copy asks the chooser again when its turn comes.
  made.is_helped = made.is_timed && (copy.queued || history.wants_helpers());
  if (made.is_helped) {
    made.staging.threads = usual_staging_threads(work, means.threads, host);
  } else if (driver_will_do) {
    made.way = history.is_comparing() ? copy_way::compared : copy_way::driver_faster;
    if (!history.has_tried_helpers()) made.way = copy_way::small;
  }
  made.staging.cache =
      usual_staging_cache(copy.bytes, made.staging.threads, copy.piece_bytes, host);
  return made;
}

std::size_t ring_size_class(std::size_t bytes, const copy_means& means, const profile& host) {
  if (bytes == 0 || means.busy_streams != 0) return bytes;
  const std::size_t full = host.largest_copy_ring / 256 * 257;  // With headers.
  std::size_t size = 4 * kib;
  while (size < bytes) size *= 4;
  return std::max(bytes, std::min({size, full, means.pinned_budget / 2}));
}

}  // namespace xferkit::detail
