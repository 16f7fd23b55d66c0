#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "job/layout.hpp"
#include "run/aligned_bytes.hpp"

namespace xferkit::detail {

/// Puts `reduce` and `append` buffers together from the chunks' results, in chunk order.
/// Partial results lie in numbered sets: one for each slot, and then one for each host caller.
class combiner {
 public:
  /// `memory` is the run's ordinary memory, if it has any.
  void reset(const bound_job& job, const layout& laid, std::byte* memory);
  /// Saves the totals so far, so that the run's memory may go.
  void set_aside();
  /// Like `reset`, for the rest of the same run under a new layout.
  void carry_on(std::byte* memory);

  [[nodiscard]] std::byte* partial(std::size_t set, std::size_t buffer) const {
    return in_set(set + 2, buffer);
  }
  /// A partial result of a `reduce` buffer, filled with its identity.
  [[nodiscard]] std::byte* identity(std::size_t buffer) const { return in_set(0, buffer); }
  /// The byte that the identity repeats, if it does.
  [[nodiscard]] std::optional<std::byte> identity_byte(std::size_t buffer) const {
    return states_[buffer].identity_byte;
  }

  /// Takes a chunk's partial results. Any order, from any thread.
  void add(std::size_t chunk_index, std::size_t set);

  /// Gives the next chunk's `count` results their place in an `append` target, as a byte offset.
  /// Throws `errc::overflow` if they passed the chunk's `room`, or the target's end.
  [[nodiscard]] std::size_t place(std::size_t buffer, unsigned long long count, std::size_t room);

  /// Writes the totals and counts where the user wants them.
  void deliver();

 private:
  struct state {
    std::optional<std::byte> identity_byte;
    std::size_t appended = 0;
  };

  [[nodiscard]] std::byte* in_set(std::size_t set, std::size_t buffer) const {
    return sets_ + set * laid_->partial_set_bytes + laid_->buffers[buffer].partial_offset;
  }
  [[nodiscard]] std::byte* total(std::size_t buffer) const { return in_set(1, buffer); }
  void combine(const std::byte* partials);

  const bound_job* job_ = nullptr;
  const layout* laid_ = nullptr;
  std::vector<state> states_;
  std::byte* sets_ = nullptr;
  aligned_bytes small_sets_;
  std::vector<std::byte> set_aside_;

  std::mutex mutex_;
  std::size_t next_chunk_ = 0;
  std::map<std::size_t, aligned_bytes> early_;  ///< Sets of chunks that ended before their turn.
};

}  // namespace xferkit::detail
