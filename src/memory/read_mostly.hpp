#pragma once

#include <cstddef>
#include <vector>

#include "device/backend.hpp"

namespace xferkit::detail {

/// Marks managed memory read-mostly for a run, and leaves the application's own advice as it is.
class read_mostly_advice {
 public:
  explicit read_mostly_advice(const backend& device) : device_(device) {}

  void give(const std::byte* data, std::size_t bytes);
  /// Takes back all that was given. With `bring_home`, it then waits until the host has the pages.
  void withdraw(bool bring_home);

 private:
  struct stretch {
    const std::byte* data;
    std::size_t bytes;
  };

  const backend& device_;
  std::vector<stretch> given_;
};

}  // namespace xferkit::detail
