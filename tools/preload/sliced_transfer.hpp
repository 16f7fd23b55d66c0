#pragma once

#include <vector>

#include "preload/copy_call.hpp"
#include "transfer/staging.hpp"
#include "transfer/transfer.hpp"

namespace xferkit::preload {

/// The ring and the threads for a copy. Three of the largest rings fit in the usual limit.
[[nodiscard]] inline detail::transfer_shape staged_shape(std::size_t bytes, heading way,
                                                         std::size_t threads,
                                                         std::size_t pinned_limit) {
  schedule ring;
  ring.depth = detail::usual_staging_depth(bytes, 0, pinned_limit / 3);
  ring.block_bytes = detail::usual_staging_block(bytes, 0, ring.depth, pinned_limit);
  detail::transfer_shape shape;
  shape.threads = detail::usual_staging_threads(bytes, threads);
  (way == heading::up ? shape.up : shape.down) = detail::lay_ring(
      bytes, 1, ring, detail::is_worth_a_ramp(bytes), shape.need[memory_kind::pinned]);
  return shape;
}

/// A program's copy as a transfer of one part, with a segment for each slice.
class sliced_transfer final : public detail::transfer {
 public:
  sliced_transfer(const copy_call& call, heading way, const detail::transfer_shape& shape)
      : call_(call), way_(way), shape_(shape) {}

  [[nodiscard]] const detail::transfer_shape& shape() const override { return shape_; }
  bool open_part(std::size_t /*ticket*/, std::vector<detail::segment>& uploads) override {
    if (way_ == heading::up) list(uploads);
    return true;
  }
  void list_downloads(std::size_t /*ticket*/, std::vector<detail::segment>& downloads) override {
    if (way_ == heading::down) list(downloads);
  }

 private:
  void list(std::vector<detail::segment>& segments) const {
    const copy_side& host = call_.host(way_);
    detail::segment slice;
    slice.bytes = call_.row_bytes * call_.rows;
    slice.step = detail::segment::device_step::copy;
    slice.through_ring = true;
    slice.streaming = detail::is_worth_streaming(call_.bytes());
    slice.cache = detail::usual_staging_cache(call_.bytes(), shape_.threads);
    for (std::size_t i = 0; i < call_.slices; ++i) {
      slice.host = detail::view(host.base + i * host.slice_pitch, {call_.row_bytes, host.pitch});
      slice.window = call_.device(way_).base + i * slice.bytes;
      segments.push_back(slice);
    }
  }

  const copy_call& call_;
  heading way_;
  detail::transfer_shape shape_;
};

}  // namespace xferkit::preload
