// Plain loops that the compiler vectorises: once for the baseline processor, and on x86 once more
// for AVX2, chosen at run time.

#include "transfer/pack.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>

namespace xferkit::detail {
namespace {

template <class Word>
[[gnu::always_inline]] inline Word word_at(const std::byte* data, std::size_t index) {
  Word word{};
  std::memcpy(&word, data + index * sizeof(Word), sizeof(Word));
  return word;
}

/// The narrowest form for the tile's first `words` words. Bases are rounded down where that costs
/// no width, so that a guess from a few words often holds for all of them.
template <class Word>
[[gnu::always_inline]] inline packed_tile fit(const std::byte* from, std::size_t words) {
  using signed_word = std::make_signed_t<Word>;
  auto low = word_at<signed_word>(from, 0);
  auto high = low;
  for (std::size_t i = 0; i < words; ++i) {
    low = std::min(low, word_at<signed_word>(from, i));
    high = std::max(high, word_at<signed_word>(from, i));
  }
  const auto least = static_cast<Word>(low);
  const Word range = static_cast<Word>(high) - least;
  if (range == 0) return {least, sizeof(Word), 0};
  for (std::uint32_t width = 1; width < sizeof(Word); width *= 2) {
    const Word largest = (Word{1} << (8 * width)) - 1;
    if (range > largest) continue;
    const Word rounded = least & ~largest;
    const bool round = static_cast<Word>(high) - rounded <= largest;
    return {round ? rounded : least - (largest - range) / 2, sizeof(Word), width};
  }
  return {0, sizeof(Word), sizeof(Word)};
}

/// Writes each word less `base` as a `Packed`, or nothing for `void`. False if one did not fit.
template <class Word, class Packed>
[[gnu::always_inline]] inline bool narrow(std::byte* __restrict to,
                                          const std::byte* __restrict from, Word base) {
  // Reading is the limit, and the hardware's prefetcher stops at each page.
  constexpr std::size_t step_bytes = 512;
  constexpr std::size_t prefetch_distance = 4096;
  constexpr std::size_t step_words = step_bytes / sizeof(Word);
  Word bits = 0;
  for (std::size_t first = 0; first < tile_bytes / sizeof(Word); first += step_words) {
    for (std::size_t line = 0; line < step_bytes; line += 64) {
      __builtin_prefetch(from + first * sizeof(Word) + prefetch_distance + line, 0, 2);
    }
    for (std::size_t i = 0; i < step_words; ++i) {
      const Word offset = word_at<Word>(from, first + i) - base;
      bits |= offset;
      if constexpr (!std::is_void_v<Packed>) {
        const auto packed = static_cast<Packed>(offset);
        std::memcpy(to + (first + i) * sizeof(Packed), &packed, sizeof(Packed));
      }
    }
  }
  if constexpr (std::is_void_v<Packed>) {
    return bits == 0;
  } else {
    return bits == static_cast<Packed>(bits);
  }
}

template <class Word>
[[gnu::always_inline]] inline bool write_as(const packed_tile& form, std::byte* to,
                                            const std::byte* from) {
  const auto base = static_cast<Word>(form.base);
  switch (form.packed_bytes) {
    case 0: return narrow<Word, void>(to, from, base);
    case 1: return narrow<Word, std::uint8_t>(to, from, base);
    case 2: return narrow<Word, std::uint16_t>(to, from, base);
    default: return narrow<Word, std::uint32_t>(to, from, base);
  }
}

template <class Word>
[[gnu::always_inline]] inline void pack_words(std::byte* to, const std::byte* from,
                                              packed_tile* tiles, std::size_t count,
                                              copy_function copy) {
  constexpr std::size_t sample_words = 32;
  std::size_t unwritten = 0;  // Tiles that do not pack are copied together, which is faster.
  const auto copy_up_to = [&](std::size_t end) {
    const std::size_t at = unwritten * tile_bytes;
    copy(to + at, from + at, (end - unwritten) * tile_bytes);
  };
  for (std::size_t i = 0; i < count; ++i) {
    const std::byte* source = from + i * tile_bytes;
    packed_tile form = fit<Word>(source, sample_words);
    while (form.packed_bytes != sizeof(Word) &&
           !write_as<Word>(form, to + i * tile_bytes, source)) {
      form = fit<Word>(source, tile_bytes / sizeof(Word));
    }
    tiles[i] = form;
    if (form.packed_bytes == sizeof(Word)) continue;
    copy_up_to(i);
    unwritten = i + 1;
  }
  copy_up_to(count);
}

[[gnu::always_inline]] inline void pack_any(std::byte* to, const std::byte* from,
                                            packed_tile* tiles, std::size_t count,
                                            std::size_t word_bytes, copy_function copy) {
  if (word_bytes == 8) return pack_words<std::uint64_t>(to, from, tiles, count, copy);
  pack_words<std::uint32_t>(to, from, tiles, count, copy);
}

#if defined(__x86_64__)
__attribute__((target("avx2"))) void pack_avx2(std::byte* to, const std::byte* from,
                                               packed_tile* tiles, std::size_t count,
                                               std::size_t word_bytes, copy_function copy) {
  pack_any(to, from, tiles, count, word_bytes, copy);
}
#endif

}  // namespace

void pack_tiles(std::byte* to, const std::byte* from, packed_tile* tiles, std::size_t count,
                std::size_t word_bytes, copy_function copy) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) return pack_avx2(to, from, tiles, count, word_bytes, copy);
#endif
  pack_any(to, from, tiles, count, word_bytes, copy);
}

}  // namespace xferkit::detail
