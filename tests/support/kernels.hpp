#pragma once

// Functions for jobs. Each launches on `c.stream` or, if that is null, does the same work on the
// host. So one function is a job's `.gpu`, its `.cpu`, and the reference that it is checked
// against.

#include <xferkit/job.hpp>

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "support/data.hpp"

namespace xferkit::test {

using counter = unsigned long long;

/// The map v -> scale * v + shift. Composing two is associative, but not commutative.
struct linear_map {
  word scale = 1;
  word shift = 0;

  [[nodiscard]] XFERKIT_DETAIL_HOST_DEVICE linear_map then(const linear_map& next) const {
    return {scale * next.scale, shift * next.scale + next.shift};
  }
};

namespace kernels {

inline constexpr std::size_t bins = 16;
inline constexpr std::size_t table_size = 1531;

/// y = f(x, the item's index in the job)
void transform(chunk c, const word* x, word* y);
/// y = f(x, y, index); applying it twice gives another result.
void update(chunk c, const word* x, word* y);
/// y = table[x % table_size]
void look_up(chunk c, const word* table, const word* x, word* y);
/// y = x backwards
void reverse(chunk c, const word* x, word* y);
/// Three bytes an item in, one double and five 16-bit numbers an item out.
void widen(chunk c, const std::uint8_t* x, double* y, std::uint16_t* z);
/// Adds x to `*sum`, and counts x % bins, with atomics.
void tally(chunk c, const word* x, counter* sum, counter* histogram);
/// Follows `*total` by one map for each item, in order.
void compose(chunk c, const word* x, linear_map* total);
/// y = a hash of all items so far, carried in `*state`.
void running_hash(chunk c, const word* x, word* y, word* state);

/// Keeps a GPU stream busy for about this long.
void delay(stream_t stream, unsigned microseconds);
/// Keeps a GPU stream busy until the host changes a word of pinned memory.
void wait_for_nonzero(stream_t stream, const word* gate);
/// Faults on the GPU, which is a sticky error.
void trap(stream_t stream);

}  // namespace kernels

/// A host function's view of a job that runs as one chunk.
[[nodiscard]] inline chunk whole(std::size_t items) {
  chunk all;
  all.size = items;
  all.total = items;
  return all;
}

/// What `kernels::transform` makes of `x`.
[[nodiscard]] inline std::vector<word> transformed(const std::vector<word>& x) {
  std::vector<word> y(x.size());
  kernels::transform(whole(x.size()), x.data(), y.data());
  return y;
}

/// The job, with one function for both devices.
template <class Job, class Function>
[[nodiscard]] Job with_function(Job work, Function function) {
  work.gpu(function);
  work.cpu(std::move(function));
  return work;
}

/// A job that can be split, and turns `x` into `transformed(x)`.
[[nodiscard]] any_job transform_job(const word* x, word* y, std::size_t items);

template <class Input, class Output>
[[nodiscard]] any_job transform_job(const Input& x, Output& y) {
  return transform_job(x.data(), y.data(), y.size());
}

}  // namespace xferkit::test
