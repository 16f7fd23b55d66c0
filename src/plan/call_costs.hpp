#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "run/pacer.hpp"

namespace xferkit::detail {

/// Items that are still to be computed, and the sizes of chunk that they may have.
struct journey {
  std::size_t bytes = 0;
  double overlapped_seconds = 0;  ///< For their transfers, up and down at once.
  double serial_seconds = 0;      ///< The same, one after the other.
  std::size_t least_chunk = 1;    ///< The size that suits the link.
  std::size_t most_chunk = 1;
  std::size_t granule = 1;  ///< Chunks are a multiple of it.
  bool fits_whole = false;
  double hidden_seconds = 0;  ///< Of all calls together, what the link works through.
};

/// What a job's function costs at each size of chunk, from timed calls. Beyond the sizes that it
/// has seen it expects the best, so sizes get tried for as long as they might gain. It reads no
/// clock.
class call_costs {
 public:
  /// False if the call is left out: a first one of its size that kept the host, as it does when it
  /// loads or compiles code.
  bool add(const call_time& call);
  [[nodiscard]] bool knows(std::size_t chunk_bytes) const;

  /// The largest chunk that is worth a try. If a function takes memory of its own, nothing says how
  /// much, so its chunks grow `slowly`, and only while the cost of an item is seen to fall.
  [[nodiscard]] std::size_t reach(bool slowly) const;
  [[nodiscard]] double predict(const journey& ahead, std::size_t chunk_bytes) const;
  /// The smallest chunk that is about as fast as any; `ahead.bytes` or more for one chunk.
  [[nodiscard]] std::size_t best_chunk(const journey& ahead) const;

 private:
  [[nodiscard]] double cost_at(double bytes, double call_time::*cost) const;
  /// The nearest call that is clearly smaller than the largest, or null.
  [[nodiscard]] const call_time* before_largest() const;

  std::vector<call_time> calls_;  ///< The smallest first; at most one from each power of two on.
  std::uint64_t tried_ = 0;       ///< Those powers of two.
};

}  // namespace xferkit::detail
