#pragma once

// A call's copies as the engine takes them. The driver queues a piece of a batch in about the time
// of a few queries, so a batch that is left to it must not be asked about piece by piece.

#include <vector>

#include "preload/copy_call.hpp"
#include "transfer/request.hpp"

namespace xferkit::preload {

/// The copies of a batch have no order, so those that adjoin on the device become one leg.
class copy_legs {
 public:
  /// Asks the driver nothing.
  copy_legs(const copy_list& calls, heading way);

  /// Allocations that adjoin may make it more.
  [[nodiscard]] std::size_t least_count() const { return least_count_; }
  /// Empty if the driver might refuse a device's side. It is asked once for each allocation.
  [[nodiscard]] std::vector<detail::copy_leg> on(CUdevice current) const;
  /// Whether threads may touch the host's sides. The driver is asked about each.
  [[nodiscard]] bool are_pageable() const;

 private:
  [[nodiscard]] bool joins_previous(std::size_t index) const;
  [[nodiscard]] detail::copy_leg leg_of(std::size_t first, std::size_t end) const;

  heading way_;
  std::vector<const copy_call*> sorted_;  ///< By their addresses on the device.
  std::size_t least_count_ = 1;
};

}  // namespace xferkit::preload
