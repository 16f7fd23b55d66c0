#pragma once

#include <xxhash.h>

#include <string_view>

#include "preload/counters.hpp"

namespace xferkit::preload {

/// The command's counters, mapped at the first call. Null if no command is watching.
[[nodiscard]] shared_counters* watching_counters() noexcept;

void add_copies(copy_counters& total, std::size_t count, std::size_t bytes,
                double seconds) noexcept;

/// Finds or claims the slot for a text, which all processes then share. Null if none is left.
template <class Slot, std::size_t Count>
[[nodiscard]] Slot* slot_for(std::array<Slot, Count>& slots, std::string_view text) noexcept {
  const std::uint64_t key = XXH3_64bits(text.data(), text.size()) | 1U;
  for (Slot& slot : slots) {
    std::uint64_t found = 0;
    if (slot.key.compare_exchange_strong(found, key)) {
      text.copy(slot.text.data(), slot.text.size() - 1);
      slot.ready = 1;
      return &slot;
    }
    if (found == key) return &slot;
  }
  return nullptr;
}

// These do nothing if no command is watching.

/// Counts this process as one that copies, the first time.
void count_process() noexcept;
void count_overhead(overhead kind, std::size_t bytes, double seconds) noexcept;
void count_unknown_call(const char* name) noexcept;
void count_obstacle(pin_obstacle cause) noexcept;

}  // namespace xferkit::preload
