#pragma once

#include <optional>

#include "transfer/view.hpp"

namespace xferkit::detail {

/// A box of short stretches, taken with the gaps between them. Threads copy that as fast as dense
/// memory, and a kernel picks the stretches out.
struct widened_box {
  view wide;
  std::size_t bytes = 0;
  strided_box wanted;  ///< Where the stretches lie in the wide sequence. It has no base.

  /// How many bytes of stretches lie before a place in the wide sequence.
  [[nodiscard]] std::size_t wanted_before(std::size_t offset) const;
};

/// Nothing, unless that takes at most `bytes_a_stretch` for each stretch that is spared. No gap
/// covers a page, so none reaches memory that is not mapped.
[[nodiscard]] std::optional<widened_box> widen(const strided_box& box, std::size_t bytes_a_stretch);

}  // namespace xferkit::detail
