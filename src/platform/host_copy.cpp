#include "platform/host_copy.hpp"

#include <cstring>

#include "util/arithmetic.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#include <x86intrin.h>
#endif

namespace xferkit::detail {
namespace {

constexpr std::size_t line_bytes = 64;

#if defined(__x86_64__)

// The hardware's prefetcher stops at each page.
template <bool Lightly>
[[gnu::always_inline]] inline void read_ahead(const std::byte* from) {
  __builtin_prefetch(from + (Lightly ? 1024 : 4096), 0, Lightly ? 0 : 2);
}

struct cache_instructions {
  bool unordered_flush = false;  ///< The ordered one is over ten times slower.
  bool demote = false;
};

const cache_instructions& instructions() {
  static const cache_instructions found = [] {
    unsigned a = 0;
    unsigned b = 0;
    unsigned c = 0;
    unsigned d = 0;
    __get_cpuid_count(7, 0, &a, &b, &c, &d);
    return cache_instructions{(b & (1U << 23)) != 0, (c & (1U << 25)) != 0};
  }();
  return found;
}

template <bool Lightly>
__attribute__((target("avx512f"))) void stream_lines_avx512(std::byte* to, const std::byte* from,
                                                            std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += sizeof(__m512i)) {
    read_ahead<Lightly>(from + at);
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to + at), _mm512_loadu_si512(from + at));
  }
}

template <bool Lightly>
__attribute__((target("avx"))) void stream_lines_avx(std::byte* to, const std::byte* from,
                                                     std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += sizeof(__m256i)) {
    read_ahead<Lightly>(from + at);
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at),
                        _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + at)));
  }
}

template <bool Lightly>
void stream_lines(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (__builtin_cpu_supports("avx512f")) {
    stream_lines_avx512<Lightly>(to, from, bytes);
  } else if (__builtin_cpu_supports("avx")) {
    stream_lines_avx<Lightly>(to, from, bytes);
  } else {
    std::memcpy(to, from, bytes);
  }
  _mm_sfence();  // Streaming stores are not ordered by the release that publishes them.
}

__attribute__((target("clflushopt"))) void flush_line(const std::byte* line) {
  return instructions().unordered_flush ? _mm_clflushopt(const_cast<std::byte*>(line))
                                        : _mm_clflush(line);
}

#else

// Arm's cores notice long runs of stores, and stream them by themselves.
template <bool Lightly>
void stream_lines(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

void flush_line([[maybe_unused]] const std::byte* line) {
#if defined(__aarch64__)
  asm volatile("dc civac, %0" : : "r"(line) : "memory");
#endif
}

#endif

template <bool Lightly>
void stream(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes < 16 * line_bytes) {
    std::memcpy(to, from, bytes);
    return;
  }
  const std::size_t head = round_up(address_of(to), line_bytes) - address_of(to);
  const std::size_t body = round_down(bytes - head, line_bytes);
  std::memcpy(to, from, head);
  stream_lines<Lightly>(to + head, from + head, body);
  std::memcpy(to + head + body, from + head + body, bytes - head - body);
}

}  // namespace

void copy_plainly(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

void copy_streaming(std::byte* to, const std::byte* from, std::size_t bytes) {
  stream<false>(to, from, bytes);
}

void copy_streaming_lightly(std::byte* to, const std::byte* from, std::size_t bytes) {
  stream<true>(to, from, bytes);
}

#if defined(__x86_64__)

bool can_demote() {
  return instructions().demote;
}

// CLDEMOTE, as bytes, since older compilers and assemblers lack it. Older processors take it for a
// no-op.
void demote(const std::byte* data, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += line_bytes) {
    asm volatile(".byte 0x0f, 0x1c, 0x07" : : "D"(data + at) : "memory");
  }
}

#else

bool can_demote() {
  return false;
}

void demote(const std::byte* /*data*/, std::size_t /*bytes*/) {}

#endif

void flush_from_caches(const std::byte* data, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += line_bytes) flush_line(data + at);
  if (bytes != 0) flush_line(data + bytes - 1);
}

}  // namespace xferkit::detail
