#pragma once

// All that a transfer asks of a device, as data, so that several steps can be queued as one.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "device/packed_tile.hpp"
#include "device/strided_box.hpp"

namespace xferkit::detail {

/// A counter in pinned memory, through which the host and a queue wait for each other.
using flag = std::atomic<std::uint32_t>;

/// Sets one flag, and then stalls the queue until another has reached a value. Either may be null.
struct handshake {
  flag* raised = nullptr;
  std::uint32_t raised_to = 0;
  const flag* awaited = nullptr;
  std::uint32_t awaited_value = 0;
};

/// Slices of rows, for a copy engine. It needs no multiprocessor.
struct engine_copy {
  struct side {
    std::byte* data = nullptr;
    std::size_t pitch = 0;
    std::size_t rows_a_slice = 0;
  };

  side to;
  side from;
  std::size_t row_bytes = 0;
  std::size_t rows = 1;
  std::size_t slices = 1;
};

/// Copy engines take no pitch that is 0 or leads backwards.
[[nodiscard]] inline bool is_engine_pitch(std::size_t pitch, std::size_t row_bytes) {
  return pitch >= row_bytes && pitch <= INT32_MAX;
}

/// The `rows_a_slice` of slices that lie `distance` apart, or 0 if a copy engine cannot take them.
[[nodiscard]] inline std::size_t rows_between_slices(std::size_t distance, std::size_t pitch,
                                                     std::size_t rows) {
  const std::size_t between = distance / pitch;
  const bool fits = length_of(distance) == distance && distance % pitch == 0;
  return fits && between >= rows && between <= INT32_MAX ? between : 0;
}

/// Moves managed memory to the device or back.
struct migration {
  const void* data = nullptr;
  std::size_t bytes = 0;
  bool to_device = true;
};

// The steps below are kernels, which must be able to reach both sides. Only a device that
// `runs_own_kernels` takes them.

struct box_copy {
  static constexpr std::size_t usual_axes = 8;
  static constexpr std::size_t in_pieces = 11;  ///< Its room among a kernel's parameters.

  box_position to;
  box_position from;
  std::size_t bytes = 0;

  /// Whether it has few axes, and 32 bits count them.
  [[nodiscard]] bool is_usual() const {
    std::size_t largest = 0;
    for (const box_position* side : {&to, &from}) {
      const axis_list& axes = side->box.axes;
      if (axes.size() > usual_axes) return false;
      if (!axes.empty()) largest |= (side->offset + bytes) | side->box.run;
      for (std::size_t i = 0; i + 1 < axes.size(); ++i) largest |= axes[i].extent;
    }
    return largest <= UINT32_MAX;
  }
};

/// One, or as many usual ones as have room in one launch.
struct box_copies {
  std::vector<box_copy> boxes;
};

struct piece_copy {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::size_t bytes = 0;
};

/// At most the device's `most_piece_copies`, unless there is a table.
struct piece_copies {
  std::vector<piece_copy> pieces;
  piece_copy* table = nullptr;  ///< Pinned room for them all, which is free until the step ends.
};

/// Widens tiles from pinned memory. `to` and `from` are 16-byte aligned.
struct unpacking {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  const packed_tile* tiles = nullptr;
  std::size_t count = 0;
};

using device_step =
    std::variant<handshake, engine_copy, migration, box_copies, piece_copies, unpacking>;
using device_steps = std::vector<device_step>;

[[nodiscard]] inline engine_copy dense_copy(void* to, const void* from, std::size_t bytes) {
  return {{static_cast<std::byte*>(to)}, {static_cast<std::byte*>(const_cast<void*>(from))}, bytes};
}

}  // namespace xferkit::detail
