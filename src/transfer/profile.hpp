#pragma once

// Every size and rate by which transfers are shaped.

#include <cstddef>

#include "util/units.hpp"

namespace xferkit::detail {

/// One chunk each for filling, upload, kernel, download and draining, and one to spare.
inline constexpr std::size_t least_staging_depth = 6;

/// With less pinned memory, a ring's blocks are so small that their calls take longer than their
/// bytes, and plain copies are faster.
inline constexpr std::size_t least_staging_budget = 1 * mib;

/// Below this, threads gather stretches faster than a kernel reads them across the link.
inline constexpr std::size_t shortest_mapped_stretch = 256;

/// Setting up a leg for one member of a list takes as long as gathering these.
inline constexpr std::size_t stretches_worth_a_leg = 1500;

/// The first two are read from the machine. The rates that decide between the driver and threads
/// are not here, since each `chooser` measures them on real calls.
struct profile {
  std::size_t core_cache_bytes = 1 * mib;
  bool can_demote = false;

  // Threads.
  std::size_t threads_for_the_link = 16;
  std::size_t least_bytes_a_thread = 16 * kib;
  /// With fewer, threads are slower than the link, and have no time to spare for the caches.
  std::size_t threads_with_time_to_spare = 12;
  /// A shorter stretch takes a thread about as long as one of this length.
  std::size_t cheapest_stretch = 32;
  /// While a thread gathers the shortest of stretches, it could copy this much.
  std::size_t core_bytes_a_stretch = 10;
  std::size_t cores_for_the_link = 5;  ///< At best, they copy as fast as it moves.

  // When threads copy in place of the driver.
  std::size_t least_shared_bytes = 128 * kib;  ///< Smaller copies are never shared out.
  std::size_t bytes_worth_a_ring = 16 * mib;   ///< Pinning one takes as long as copying these.
  /// From these sizes on helpers are tried first: in a loop of copies, and when they must be woken.
  /// Both are four times as large for fewer than `many_threads`.
  std::size_t bytes_worth_helpers = 256 * kib;
  std::size_t bytes_worth_waking = 2560 * kib;
  std::size_t many_threads = 4;
  double seconds_within_a_loop = 200e-6;
  /// The driver copies on one core, and no core is known to be faster.
  double best_rate_alone = 25e9;

  // Rings.
  std::size_t largest_single_block = 2 * mib;  ///< Overlap gains less than a graph costs.
  std::size_t least_copy_block = 512 * kib;
  std::size_t largest_copy_block = 12 * mib;
  std::size_t bytes_between_blocks = 512 * kib;  ///< The link could move these while it idles.
  std::size_t largest_copy_ring = 48 * mib;
  std::size_t copy_depth = 5;
  /// A launch of over twice as many would fill the queue of a stalled stream, and wait.
  std::size_t most_queued_blocks = 128;
  std::size_t largest_job_block = 4 * mib;
  std::size_t largest_job_ring = 60 * mib;  ///< Both of a run's rings stay under 128 MiB.
  std::size_t bytes_worth_a_ramp = 8 * mib;

  // Copy engines need no multiprocessor, but are slow for many short rows, and take a call a piece.
  std::size_t shortest_engine_row = 1 * kib;
  std::size_t most_engine_pieces = 8;
  std::size_t bytes_worth_an_engine = 1 * mib;

  [[nodiscard]] std::size_t team_cache_bytes() const {
    return threads_for_the_link * core_cache_bytes;
  }
};

[[nodiscard]] const profile& host_profile();

}  // namespace xferkit::detail
