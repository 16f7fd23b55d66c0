#pragma once

// Keeps the pins of `--pin` from showing in calls other than copies. Without `--pin`, nothing here
// does anything.

#include <cstdint>
#include <optional>

#include "preload/pin_cache.hpp"

namespace xferkit::preload {

/// An address as the driver may be asked about it: one in a pin is replaced by a pageable one.
class shown_address {
 public:
  explicit shown_address(std::uintptr_t meant);

  template <class Address>
  [[nodiscard]] Address as() const {
    return Address(shown_);
  }
  /// Puts the address that was meant into an answer that repeats the one shown.
  void correct(void* answer) const;

 private:
  std::uintptr_t meant_;
  std::uintptr_t shown_;
  std::optional<pin_cache::claim> claim_;
};

/// Unpins a range, which may wait for the card, and keeps it so while this lives.
class kept_unpinned {
 public:
  explicit kept_unpinned(address_range range);

 private:
  std::optional<pin_cache::claim> claim_;
};

/// Call it after a wait for all work of the current context, with the launches that came before.
void unpin_if_still_idle(pin_cache& pins, std::uint64_t launches_before);

}  // namespace xferkit::preload
