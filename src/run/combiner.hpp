#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "job/bound_job.hpp"
#include "run/aligned_bytes.hpp"

namespace xferkit::detail {

/// One chunk's partial results, by buffer. Only those of `reduce` buffers are used.
using partial_results = std::vector<aligned_bytes>;

/// Puts `reduce` and `append` buffers together from the chunks' results, in chunk order.
class combiner {
 public:
  void reset(const bound_job& job);

  /// A partial result of a `reduce` buffer, filled with its identity.
  [[nodiscard]] std::byte* identity(std::size_t buffer) { return states_[buffer].identity.data(); }
  /// The byte that the identity repeats, if it does.
  [[nodiscard]] std::optional<std::byte> identity_byte(std::size_t buffer) const {
    return states_[buffer].identity_byte;
  }

  /// Takes a chunk's partial results. Any order, from any thread.
  void add(std::size_t chunk_index, const partial_results& partials);

  /// Gives the next chunk's `count` results their place in an `append` target, as a byte offset.
  /// Throws `errc::overflow` if they passed the chunk's `room`, or the target's end.
  [[nodiscard]] std::size_t place(std::size_t buffer, unsigned long long count, std::size_t room);

  /// Writes the totals and counts where the user wants them.
  void deliver();

 private:
  struct state {
    aligned_bytes identity;
    std::optional<std::byte> identity_byte;
    aligned_bytes total;
    std::size_t appended = 0;
  };

  void combine(const partial_results& partials);

  const bound_job* job_ = nullptr;
  std::vector<state> states_;
  bool reduces_ = false;

  std::mutex mutex_;
  std::size_t next_chunk_ = 0;
  std::map<std::size_t, partial_results> early_;
};

}  // namespace xferkit::detail
