#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "transfer/view.hpp"

namespace xferkit::detail {

/// The memory that a range of a view covers.
struct footprint {
  /// `owner` is the caller's name for it. `bytes` is not 0.
  footprint(view of, std::size_t from, std::size_t count, bool is_written, std::size_t name);

  view data;
  std::size_t offset;
  std::size_t bytes;
  bool written;
  std::size_t owner;
  std::uintptr_t low = 0;  ///< It lies between these.
  std::uintptr_t high = 0;
  bool suspect = false;  ///< Its stretches must be looked at one by one.
};

/// A byte that two places share, as each one's owner and offset. The first place is written.
struct collision {
  std::size_t owner;
  std::size_t offset;
  std::size_t other_owner;
  std::size_t other_offset;
};

/// Finds a written byte that another footprint covers too, or its own footprint twice. Bounds and
/// strides settle most cases; the rest take time in proportion to their stretches. The footprints
/// are reordered.
[[nodiscard]] std::optional<collision> find_collision(footprint* first, std::size_t count);

/// Such as `element 12`, or `element 2 of piece 5`, for an error.
[[nodiscard]] std::string position_text(const view& data, std::size_t offset,
                                        std::size_t element_size);

}  // namespace xferkit::detail
