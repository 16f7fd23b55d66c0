#pragma once

// What the preloaded library and the command share. Every process of the program maps the same
// `shared_counters`, which start as zero bytes.

#include <array>
#include <cstddef>
#include <cstdint>

#include "launch/counter.hpp"
#include "transfer/profile.hpp"

namespace xferkit::preload {

/// Names the file to map.
inline constexpr const char* counters_variable = "XFERKIT_RUN_COUNTERS";
/// The most bytes that `--pin` may pin. Unset, nothing is.
inline constexpr const char* pin_variable = "XFERKIT_RUN_PIN";

using launch::copy_counters;
using launch::counter;

/// A smaller copy is neither staged nor pinned, and the driver is not asked about its memory.
inline constexpr std::size_t least_examined_bytes = detail::profile{}.least_shared_bytes;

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
  pinned_once,
};
inline constexpr std::size_t route_count = 12;

enum class waste { repeated_upload, unchanged_download, small_copies };
inline constexpr std::size_t waste_count = 3;

/// Calls other than copies. `managed` is the allocation of managed memory.
enum class overhead { pinning, allocating, managed, freeing, own_pinning, own_unpinning };
inline constexpr std::size_t overhead_count = 6;

/// Why `--pin` left a reused range as it was.
enum class pin_obstacle {
  no_watch,
  not_private,
  other_watcher,
  no_room,
  refused,
  coherent_gpu,
  out_of_sight,
};
inline constexpr std::size_t pin_obstacle_count = 7;

using function_name = std::array<char, 64>;

struct unknown_function {
  counter key;    ///< 0 while the slot is free.
  counter ready;  ///< Whether `text` has been written.
  counter calls;
  function_name text;
};

struct site_counters {
  counter key;    ///< 0 while the slot is free.
  counter ready;  ///< Whether `text` has been written.
  counter first_small_bytes;
  counter small_sizes_differ;
  std::array<copy_counters, waste_count> wasted;
  /// Those of its wasted copies that were timed on their stream.
  copy_counters transfers;
  /// A line for each frame, the innermost first: a hexadecimal address, a space and its file. One
  /// of a script is `script_frame_mark` and its description.
  std::array<char, 4000> text;
};
inline constexpr char script_frame_mark = '@';

/// Pageable copies of one direction, whose mean lengths of a row have the same highest bit. The
/// times leave out waits for the stream's earlier work.
struct size_class {
  counter least_driver_cost;  ///< In femtoseconds a byte; 0 until the driver has been timed.
  copy_counters sped_up;
};
using size_classes = std::array<size_class, 64>;

struct shared_counters {
  /// Changes with the layout.
  static constexpr std::uint64_t expected_signature = 0x78'6b'72'75'6e'00'00'02;

  counter signature;
  counter analyse;    ///< Set by the command.
  counter processes;  ///< Those that made a copy.
  counter lost_sites;
  counter pin_obstacles;   ///< A bit for each `pin_obstacle`.
  counter pin_would_save;  ///< Nanoseconds.
  std::array<std::array<copy_counters, route_count>, heading_count> copies;
  std::array<size_classes, 2> sizes;  ///< Up, then down.
  std::array<copy_counters, overhead_count> overheads;
  std::array<unknown_function, 64> unknown_functions;
  std::array<site_counters, 1024> sites;
};

}  // namespace xferkit::preload
