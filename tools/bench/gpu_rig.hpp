#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "bench/blocks.hpp"
#include "bench/kernels.hpp"

namespace xferkit::microbench {

/// A stream for each direction on the current device, and the means to time and check their work.
class gpu_rig {
 public:
  gpu_rig();

  [[nodiscard]] launch_site up() const { return {up_.get(), most_blocks_}; }
  [[nodiscard]] launch_site down() const { return {down_.get(), most_blocks_}; }

  // These two use kernels, and block: the CPU would take minutes to read write-combined memory.
  void write_pattern(const rows& target, word seed) const;
  [[nodiscard]] bool holds_pattern(const rows& source, word seed) const;

  /// The device's time for the work that `enqueue` puts on the two streams. They are held until it
  /// returns, which keeps the cost of its calls out. Nothing if the hold had to give up.
  [[nodiscard]] std::optional<double> held_seconds(const std::function<void()>& enqueue) const;

 private:
  [[nodiscard]] volatile signals& flags() const;

  std::shared_ptr<CUstream_st> up_;
  std::shared_ptr<CUstream_st> down_;
  std::shared_ptr<CUevent_st> start_;
  std::shared_ptr<CUevent_st> down_done_;
  std::shared_ptr<CUevent_st> stop_;
  block flags_;
  signals* device_flags_;
  unsigned most_blocks_;
};

void wait_for(launch_site site);

}  // namespace xferkit::microbench
