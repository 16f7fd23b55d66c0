#pragma once

// Functions for jobs. Each launches on `c.stream` or, if that is null, works on the host.

#include <xferkit/chunk.hpp>

#include <cstddef>
#include <cstdint>

#include "support/kernels.hpp"

namespace xferkit::test {

/// How an input is divided, and how far past its chunk a function reads. All but `per_item` count
/// items.
struct reach {
  std::size_t per_item = 1;
  std::size_t before = 0;
  std::size_t after = 0;
  std::size_t ghosts_before = 0;
  std::size_t ghosts_after = 0;
};

namespace kernels {

/// y = a hash of `table`'s first and last words, and of every element in the item's reach.
void hash_neighbours(chunk c, reach around, const word* x, const word* table,
                     std::size_t table_words, word* y);
/// Adds to each element a hash of the same column in all rows in its item's reach.
void hash_columns(chunk c, reach around, std::size_t width, pitched<const word> x, pitched<word> y);
/// sums = the sum of each row; marks = each value's low byte plus its row's index.
void sum_rows(chunk c, const word* offsets, ragged<const word> values, ragged<std::uint8_t> marks,
              word* sums);
/// Follows `maps[index % count]` by one map for each item, and lowers `*least` to the least x.
void fold(chunk c, const word* x, linear_map* maps, std::size_t count, word* least);
/// Appends x, x + 1, ...: x % `period` results for each item, or none if that is more than `most`.
void expand(chunk c, word period, word most, bool in_order, const word* x, appender<word> results);

}  // namespace kernels
}  // namespace xferkit::test
