#pragma once

#include "memory/budget.hpp"
#include "memory/scratch.hpp"

namespace xferkit::detail {

/// The memory that runs work in: an arena of each kind, and scratch. It grows only when a run needs
/// more than any before it, so warm runs allocate nothing.
class workspace {
 public:
  explicit workspace(memory_budget& memory)
      : memory_(memory), scratch_(memory, memory_kind::device) {}

  /// Throws `errc::out_of_memory` if the budgets rule these arena sizes out.
  void check(const by_kind<std::size_t>& need) const;
  /// Grows the arenas. Nothing may be running.
  by_kind<std::byte*> reserve(const by_kind<std::size_t>& need);
  /// Frees the arenas that hold more than their budget has left.
  void make_room() noexcept;
  /// Frees the arenas that are larger than this, and the scratch memory.
  void shrink_to(const by_kind<std::size_t>& most) noexcept;

  [[nodiscard]] by_kind<std::size_t> arena_sizes() const;
  [[nodiscard]] std::size_t held(memory_kind kind) const;
  /// What a run could have of each kind, if the arenas were made anew.
  [[nodiscard]] budgets available() const;
  /// How often an arena has grown: a run during which this changed was not a warm one.
  [[nodiscard]] std::size_t growths() const { return growths_; }
  [[nodiscard]] scratch& temporaries() { return scratch_; }

 private:
  memory_budget& memory_;
  by_kind<allocation> arenas_;
  scratch scratch_;
  std::size_t growths_ = 0;
};

}  // namespace xferkit::detail
