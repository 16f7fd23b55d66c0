#pragma once

#include <xferkit/chunk.hpp>

#include <cstddef>
#include <cstdint>

// Each runs on `c.stream`, or at once on the host if that is null.

namespace xferkit::test::stepped {

/// How a buffer is split. With no elements for each item, it is empty.
struct row_shape {
  std::size_t per_item = 1;
  std::size_t before = 0;
  std::size_t after = 0;
  std::size_t ghosts_before = 0;
  std::size_t ghosts_after = 0;

  [[nodiscard]] std::size_t elements(std::size_t items) const {
    return (ghosts_before + items + ghosts_after) * per_item;
  }
};

/// Every item's next values become a hash of the step and of all that its halo reaches.
void blend(chunk c, row_shape shape, stepping<std::uint32_t> u);
void copy_rows(chunk c, row_shape shape, const std::uint32_t* from, std::uint32_t* to);

/// One buffer of every kind that a job with steps may have.
struct mixture {
  row_shape first_shape;
  row_shape second_shape;
  row_shape input_shape;
  row_shape copy_shape;
  stepping<std::uint32_t> first;
  stepping<std::uint32_t> second;
  const std::uint32_t* input;
  std::uint32_t* copy;
  const std::uint32_t* table;  ///< Two elements.
  const std::uint32_t* starts;
  ragged<const std::uint32_t> lists;
  std::uint32_t* history;
  std::uint32_t* latest;
  std::uint32_t* work;  ///< With a halo of 1.
  std::uint32_t* sums;  ///< Two elements.
};

/// Every result depends on all that its item may read. Where the first state has several elements
/// for each item, the first of them is never written.
void mix(chunk c, const mixture& all);

}  // namespace xferkit::test::stepped
