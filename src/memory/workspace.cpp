#include "memory/workspace.hpp"

namespace xferkit::detail {

void workspace::check(const by_kind<std::size_t>& need) const {
  for (const memory_kind kind : all_memory_kinds)
    memory_.require_room(kind, need[kind], held(kind));
}

by_kind<std::byte*> workspace::reserve(const by_kind<std::size_t>& need) {
  // An arena that an earlier job made large must not starve this job's scratch memory.
  allocation& on_device = arenas_[memory_kind::device];
  const bool starved = scratch_.most_taken() > scratch_.held() + memory_.room(memory_kind::device);
  if (starved && need[memory_kind::device] < size_of(on_device)) on_device.reset();

  by_kind<std::byte*> starts;
  for (const memory_kind kind : all_memory_kinds) {
    if (need[kind] > size_of(arenas_[kind])) {
      check(need);
      ++growths_;
      arenas_[kind].reset();
      if (kind == memory_kind::device && need[kind] > memory_.room(kind)) scratch_.release();
      arenas_[kind] = memory_.take(kind, need[kind]);
    }
    starts[kind] = arenas_[kind].get();
  }
  return starts;
}

void workspace::make_room() noexcept {
  for (const memory_kind kind : all_memory_kinds) {
    if (size_of(arenas_[kind]) > memory_.room(kind)) arenas_[kind].reset();
  }
}

void workspace::shrink_to(const by_kind<std::size_t>& most) noexcept {
  for (const memory_kind kind : all_memory_kinds) {
    if (size_of(arenas_[kind]) > most[kind]) arenas_[kind].reset();
  }
  scratch_.release();
}

by_kind<std::size_t> workspace::arena_sizes() const {
  by_kind<std::size_t> sizes;
  for (const memory_kind kind : all_memory_kinds) sizes[kind] = size_of(arenas_[kind]);
  return sizes;
}

std::size_t workspace::held(memory_kind kind) const {
  return size_of(arenas_[kind]) + (kind == memory_kind::device ? scratch_.held() : 0);
}

budgets workspace::available() const {
  const auto most = [this](memory_kind kind) { return memory_.room(kind) + held(kind); };
  return {most(memory_kind::pageable), most(memory_kind::pinned), most(memory_kind::device),
          most(memory_kind::managed)};
}

}  // namespace xferkit::detail
