#include "memory/block_pool.hpp"

#include <xferkit/error.hpp>

#include <algorithm>

#include "util/arithmetic.hpp"

namespace xferkit::detail {

allocation take_with_room_to_grow(memory_budget& budget, memory_kind kind, std::size_t bytes,
                                  std::size_t roomy, const std::function<bool()>& make_room) {
  const std::size_t first_try = roomy <= budget.room(kind) / 2 ? std::max(roomy, bytes) : bytes;
  try {
    return budget.take(kind, first_try);
  } catch (const error& failure) {
    if (failure.code() != errc::out_of_memory || !(make_room() || first_try > bytes)) throw;
  }
  return budget.take(kind, bytes);
}

void block_pool::check(const by_kind<std::size_t>& need) const {
  for (const memory_kind kind : all_memory_kinds) {
    if (need[kind] != 0) budget_.require_room(kind, need[kind], held(kind));
  }
}

block_pool::block block_pool::find(memory_kind kind, std::size_t bytes, const lease& shared) const {
  // The host writes to ordinary memory when it queues work, and so cannot share it.
  const block& inherited = shared.blocks_[kind];
  if (kind != memory_kind::pageable && inherited && size_of(*inherited) >= bytes) return inherited;
  if (bytes == 0) return nullptr;
  const std::lock_guard lock(mutex_);
  for (const block& each : blocks_[kind]) {
    if (each.use_count() == 1 && size_of(*each) >= bytes) return each;
  }
  return nullptr;
}

bool block_pool::has_room_for(const by_kind<std::size_t>& need, const lease& shared) const {
  return std::all_of(all_memory_kinds.begin(), all_memory_kinds.end(), [&](memory_kind kind) {
    const std::size_t share = kind == memory_kind::device ? 2 : 1;
    return need[kind] <= budget_.room(kind) / share || find(kind, need[kind], shared);
  });
}

allocation block_pool::allocate(memory_kind kind, std::size_t bytes) {
  std::size_t outgrown = 0;
  if (frugal_ || kind == memory_kind::pageable) {
    release_idle(kind);
  } else {
    const std::lock_guard lock(mutex_);
    for (const block& each : blocks_[kind]) {
      if (size_of(*each) < bytes) outgrown = size_of(*each);
    }
  }
  ++allocations_;
  return take_with_room_to_grow(budget_, kind, bytes, outgrown + outgrown / 2,
                                [&] { return release_idle(kind); });
}

block_pool::block block_pool::keep(allocation made) {
  block kept = std::make_shared<allocation>(std::move(made));
  const std::lock_guard lock(mutex_);
  std::vector<block>& blocks = blocks_[kind_of(*kept)];
  const auto is_larger = [&](const block& each) { return size_of(*each) > size_of(*kept); };
  blocks.insert(std::find_if(blocks.begin(), blocks.end(), is_larger), kept);
  return kept;
}

lease block_pool::take(const by_kind<std::size_t>& need, const lease& shared) {
  lease taken;
  for (const memory_kind kind : all_memory_kinds) {
    block& mine = taken.blocks_[kind] = find(kind, need[kind], shared);
    if (!mine && need[kind] != 0) mine = keep(allocate(kind, need[kind]));
  }
  return taken;
}

lease block_pool::take_without_freeing(std::size_t pinned_bytes) try {
  lease taken;
  block& mine = taken.blocks_[memory_kind::pinned] = find(memory_kind::pinned, pinned_bytes, {});
  if (mine || pinned_bytes > budget_.room(memory_kind::pinned)) return taken;
  ++allocations_;
  mine = keep(budget_.take(memory_kind::pinned, pinned_bytes));
  return taken;
} catch (const error& failure) {
  if (failure.code() != errc::out_of_memory) throw;
  return {};
}

bool block_pool::release_idle(memory_kind kind) noexcept {
  std::vector<block> idle;  // Freeing waits for the card, which must not hold the others up.
  const std::lock_guard lock(mutex_);
  std::vector<block>& blocks = blocks_[kind];
  for (block& each : blocks) {
    if (each.use_count() == 1) idle.push_back(std::move(each));
  }
  blocks.erase(std::remove(blocks.begin(), blocks.end(), nullptr), blocks.end());
  return !idle.empty();
}

std::size_t block_pool::held(memory_kind kind) const {
  const std::lock_guard lock(mutex_);
  std::size_t bytes = 0;
  for (const block& each : blocks_[kind]) bytes += size_of(*each);
  return bytes;
}

}  // namespace xferkit::detail
