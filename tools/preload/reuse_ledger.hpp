#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "preload/address_range.hpp"

namespace xferkit::preload {

/// A buffer that goes up and comes back is still used only once.
inline constexpr std::size_t least_copies_before_a_pin = 3;

/// What pinning a range would have saved so far.
struct reuse {
  double gain_seconds = 0;
  std::size_t copies = 0;
  std::uint64_t last_use = 0;       ///< By the ledger's clock.
  std::uint64_t watched_since = 0;  ///< Likewise; 0 while its pages are not watched.
  double patience = 1;              ///< Doubles with each setback, to make them rare.

  /// Forgets the gain.
  void set_back() { *this = {0, 0, last_use, 0, 2 * patience}; }
};

/// Keeps the accounts of the ranges that were copied lately. It is not thread-safe.
class reuse_ledger {
 public:
  enum class advice { wait, watch, pin };

  /// Notes a copy that a pin would have made faster by this time, or slower if it is negative.
  reuse& note(address_range range, double gain_seconds);
  [[nodiscard]] reuse* find(address_range range);
  /// Sets back every watched range that lay in these pages.
  void note_change(address_range pages);
  void forget(address_range range) { accounts_.erase(range); }

  /// Only gains since the pages are watched count toward a pin: a program may get the same address
  /// for one short-lived buffer after another.
  [[nodiscard]] advice advise(address_range range, const reuse& account) const;

  /// Of pinning and unpinning.
  [[nodiscard]] double pin_seconds(std::size_t bytes) const;
  /// Corrects that by the time of a real pin.
  void note_pinning(std::size_t bytes, double seconds);

  /// Advances the clock, which counts copies.
  std::uint64_t tick() { return ++clock_; }

 private:
  std::map<address_range, reuse> accounts_;
  std::uint64_t clock_ = 0;
  double correction_ = 1;
};

}  // namespace xferkit::preload
