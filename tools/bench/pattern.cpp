#include "bench/pattern.hpp"

#include <xferkit/error.hpp>

namespace xferkit::microbench {
namespace {

word* row_of(const rows& area, std::size_t index) {
  return reinterpret_cast<word*>(area.data + index * area.pitch);
}

}  // namespace

word fresh_seed() {
  static word last = 0;
  return ++last;
}

void write_pattern(const rows& target, word seed) {
  const std::size_t words = target.width / sizeof(word);
  for (std::size_t y = 0; y < target.count; ++y) {
    word* row = row_of(target, y);
    for (std::size_t x = 0; x < words; ++x) row[x] = pattern_at(y * words + x, seed);
  }
}

bool holds_pattern(const rows& source, word seed) {
  const std::size_t words = source.width / sizeof(word);
  word differences = 0;
  for (std::size_t y = 0; y < source.count; ++y) {
    const word* row = row_of(source, y);
    for (std::size_t x = 0; x < words; ++x) differences |= row[x] ^ pattern_at(y * words + x, seed);
  }
  return differences == 0;
}

void require_arrived(bool arrived) {
  if (!arrived)
    throw error(errc::wrong_result, "the bytes that arrived are not those that were sent");
}

}  // namespace xferkit::microbench
