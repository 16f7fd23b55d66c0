#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "memory/budget.hpp"

namespace xferkit::detail {

/// A block of each kind that a transfer needs. The blocks are the pool's again once no lease has
/// them.
class lease {
 public:
  [[nodiscard]] std::byte* operator[](memory_kind kind) const {
    return blocks_[kind] ? blocks_[kind]->get() : nullptr;
  }
  /// It may be more than was asked for.
  [[nodiscard]] std::size_t bytes(memory_kind kind) const {
    return blocks_[kind] ? size_of(*blocks_[kind]) : 0;
  }
  [[nodiscard]] bool is_empty() const {
    return std::none_of(all_memory_kinds.begin(), all_memory_kinds.end(),
                        [this](memory_kind kind) { return blocks_[kind] != nullptr; });
  }

 private:
  friend class block_pool;

  by_kind<std::shared_ptr<allocation>> blocks_;
};

/// The memory that transfers work in. Blocks are used again, so a warm run allocates nothing.
/// Thread-safe.
///
/// CUDA makes a thread that frees memory wait for all work on the card. So a block that has been
/// outgrown stays until a budget needs its room, and the next one is half as large again.
class block_pool {
 public:
  explicit block_pool(memory_budget& budget) : budget_(budget) {}

  /// Throws `errc::out_of_memory` if the budgets rule this need out, even with every block back.
  void check(const by_kind<std::size_t>& need) const;
  /// Whether `take` could do without freeing anything, and leave as much device memory again for
  /// scratch.
  [[nodiscard]] bool has_room_for(const by_kind<std::size_t>& need, const lease& shared) const;
  /// Takes over the device's and the pinned blocks of `shared` where they are large enough. Its
  /// work must end before the new lease's starts. Throws `errc::out_of_memory`.
  [[nodiscard]] lease take(const by_kind<std::size_t>& need, const lease& shared);
  /// Pinned memory, if that can be had without freeing any. Otherwise the lease is empty.
  [[nodiscard]] lease take_without_freeing(std::size_t pinned_bytes);
  /// Keeps a block that its owner does not need after all.
  void adopt(allocation spare) { static_cast<void>(keep(std::move(spare))); }

  /// Frees the blocks of a kind that no lease has, and says whether there were any.
  bool release_idle(memory_kind kind) noexcept;
  /// While this is on, an outgrown block is freed at once, and the next has no room to grow.
  void set_frugal(bool frugal) { frugal_ = frugal; }

  [[nodiscard]] std::size_t held(memory_kind kind) const;
  /// A run during which this has changed was not a warm one.
  [[nodiscard]] std::size_t allocations() const { return allocations_; }

 private:
  using block = std::shared_ptr<allocation>;

  [[nodiscard]] block find(memory_kind kind, std::size_t bytes, const lease& shared) const;
  [[nodiscard]] allocation allocate(memory_kind kind, std::size_t bytes);
  [[nodiscard]] block keep(allocation made);

  memory_budget& budget_;
  mutable std::mutex mutex_;
  by_kind<std::vector<block>> blocks_;  ///< The smallest first.
  std::atomic<std::size_t> allocations_{0};
  std::atomic<bool> frugal_{false};
};

/// Takes `roomy` bytes if they are easily had. Otherwise it takes just `bytes`, if need be after
/// `make_room()`, which says whether it freed anything. Throws `errc::out_of_memory`.
[[nodiscard]] allocation take_with_room_to_grow(memory_budget& budget, memory_kind kind,
                                                std::size_t bytes, std::size_t roomy,
                                                const std::function<bool()>& make_room);

}  // namespace xferkit::detail
