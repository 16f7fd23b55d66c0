#pragma once

#include <xferkit/memory.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "device/cuda/cuda_check.hpp"
#include "util/arithmetic.hpp"
#include "util/units.hpp"

namespace xferkit::targets {

/// Memory for copies that take their turns through more of it than any cache holds.
class copy_arena {
 public:
  static constexpr std::size_t room = 1536 * detail::mib;

  /// It lasts until the process ends.
  [[nodiscard]] static copy_arena& shared() {
    static auto* const arena = new copy_arena;
    return *arena;
  }

  [[nodiscard]] std::byte* next(std::size_t bytes, bool pinned) {
    if (used_ + bytes > room) used_ = 0;
    std::byte* const start = reinterpret_cast<std::byte*>(host_[pinned ? 1 : 0].data()) + used_;
    used_ += detail::round_up(bytes, 4096);
    return start;
  }
  [[nodiscard]] std::byte* device() const { return device_; }
  /// Ordinary memory for packing, which is the same each time.
  [[nodiscard]] std::byte* spare() { return spare_.data(); }

 private:
  copy_arena() : pin_(host_[1]) {
    std::uint64_t value = 1;
    for (std::vector<std::uint64_t>& words : host_) {
      for (std::uint64_t& each : words) each = value *= 6364136223846793005U;
    }
    detail::check_cuda(cudaMalloc(reinterpret_cast<void**>(&device_), room), "cudaMalloc");
  }

  std::array<std::vector<std::uint64_t>, 2> host_{std::vector<std::uint64_t>(room / 8),
                                                  std::vector<std::uint64_t>(room / 8)};
  registration pin_;
  std::vector<std::byte> spare_ = std::vector<std::byte>(room / 4);
  std::byte* device_ = nullptr;
  std::size_t used_ = 0;
};

}  // namespace xferkit::targets
