#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define XFERKIT_BENCH_HOST_DEVICE __host__ __device__
#else
#define XFERKIT_BENCH_HOST_DEVICE
#endif

namespace xferkit::microbench {

using word = std::uint32_t;

/// Rows of memory. The width and the pitch are in bytes, and are whole words.
struct rows {
  std::byte* data;
  std::size_t width;
  std::size_t count;
  std::size_t pitch;
};

[[nodiscard]] inline rows one_row(std::byte* data, std::size_t bytes) {
  return {data, bytes, 1, bytes};
}

/// Two seeds differ in every word, so what an earlier transfer left behind never passes a check.
XFERKIT_BENCH_HOST_DEVICE constexpr word pattern_at(std::size_t index, word seed) {
  return static_cast<word>(index) * 0x9E3779B1U + seed;
}

/// A seed that this process has not used yet.
[[nodiscard]] word fresh_seed();

// Words are counted along the rows, without the gaps between them.
void write_pattern(const rows& target, word seed);
[[nodiscard]] bool holds_pattern(const rows& source, word seed);

/// Throws `errc::wrong_result` unless the pattern has arrived.
void require_arrived(bool arrived);

}  // namespace xferkit::microbench
