#pragma once

// What the preloaded library and the command share. Every process of the program maps the same
// `shared_counters`, which start as zero bytes.

#include <array>
#include <cstddef>
#include <cstdint>

#include "launch/counter.hpp"

namespace xferkit::preload {

/// Names the file to map.
inline constexpr const char* counters_variable = "XFERKIT_RUN_COUNTERS";

using launch::copy_counters;
using launch::counter;

/// A copy that is not worth staging counts as `small` below this, and as `early` from here on.
inline constexpr std::size_t least_large_bytes = std::size_t{2} << 20;

/// `unstated`: the call names no direction, and the driver was not asked.
enum class heading { up, down, unstated };
inline constexpr std::size_t heading_count = 3;

/// That a copy was staged, or why it was left to the driver.
enum class route {
  staged,
  small,
  pinned,
  captured,
  early,
  compared,
  driver_faster,
  busy,
  no_memory,
  unusual,
  failed,
};
inline constexpr std::size_t route_count = 11;

enum class waste { repeated_upload, unchanged_download, small_copies };
inline constexpr std::size_t waste_count = 3;

struct site_counters {
  counter key;    ///< 0 while the slot is free.
  counter ready;  ///< Whether `stack` has been written.
  counter first_small_bytes;
  counter small_sizes_differ;
  std::array<copy_counters, waste_count> wasted;
  /// A line for each frame, the innermost first: a hexadecimal address, a space and its file.
  std::array<char, 4000> stack;
};

struct shared_counters {
  /// Changes with the layout.
  static constexpr std::uint64_t expected_signature = 0x78'6b'72'75'6e'00'00'01;

  counter signature;
  counter analyse;        ///< Set by the command.
  counter processes;      ///< Those that made a copy.
  counter unknown_calls;  ///< Copy functions of a later CUDA, which were left alone.
  counter lost_sites;
  std::array<std::array<copy_counters, route_count>, heading_count> copies;
  std::array<site_counters, 1024> sites;
};

}  // namespace xferkit::preload
