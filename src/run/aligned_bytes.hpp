#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "device/device_memory.hpp"

namespace xferkit::detail {

/// Ordinary memory that is as aligned as a device's.
class aligned_bytes {
 public:
  /// Makes room for `bytes`, and never shrinks.
  std::byte* reserve(std::size_t bytes) {
    const std::size_t lines = bytes / sizeof(line) + 1;
    if (lines > lines_.size()) lines_.resize(lines);
    return data();
  }
  [[nodiscard]] std::byte* data() { return reinterpret_cast<std::byte*>(lines_.data()); }
  [[nodiscard]] const std::byte* data() const {
    return reinterpret_cast<const std::byte*>(lines_.data());
  }

 private:
  struct alignas(device_alignment) line {
    std::array<std::byte, device_alignment> bytes;
  };

  std::vector<line> lines_;
};

}  // namespace xferkit::detail
