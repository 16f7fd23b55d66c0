#pragma once

#include <map>
#include <optional>
#include <utility>

#include "platform/helper_watch.hpp"
#include "transfer/located_view.hpp"
#include "transfer/mover.hpp"
#include "util/process.hpp"

namespace xferkit::detail {

/// A copy as a transfer of one part.
class copy_transfer final : public transfer {
 public:
  void assign(const segment& moved, direction way, const transfer_shape& shape) {
    moved_ = moved;
    way_ = way;
    shape_ = shape;
  }

  /// Keeps the views that the segment refers to.
  const view& keep(const located_view& near, const located_view& far) {
    near_ = near;
    far_ = far;
    return far_.data;
  }

  [[nodiscard]] const transfer_shape& shape() const override { return shape_; }
  bool open_part(std::size_t /*ticket*/, std::vector<segment>& uploads) override {
    if (way_ == direction::up) uploads.push_back(moved_);
    return true;
  }
  void list_downloads(std::size_t /*ticket*/, std::vector<segment>& downloads) override {
    if (way_ == direction::down) downloads.push_back(moved_);
  }

 private:
  located_view near_;
  located_view far_;
  segment moved_;
  direction way_ = direction::up;
  transfer_shape shape_;
};

/// Copies between memory of any kinds. Large pageable memory goes through the mover's rings, and
/// the rest is left to CUDA.
class copier {
 public:
  copier(const backend& device, stream_order& order, const memory_budget& budget, mover& moves,
         team& helpers)
      : device_(device), order_(order), budget_(budget), mover_(moves), helpers_(helpers) {}

  /// Ordered as `cudaMemcpy` is.
  void copy(void* to, const void* from, std::size_t bytes);
  /// Blocks, but waits for no stream of the application's.
  void copy_unordered(void* to, const void* from, std::size_t bytes);
  /// Ordered as `cudaMemcpyAsync` is on pinned memory.
  void copy_async(void* to, const void* from, std::size_t bytes, queue stream);

  // The same for views of one length, or, with `offset`, for the same range of two views.
  void copy(const located_view& to, const located_view& from);
  void copy_unordered(const located_view& to, const located_view& from, std::size_t offset,
                      std::size_t bytes);
  void copy_async(const located_view& to, const located_view& from, queue stream);

 private:
  struct request {
    std::byte* to;
    std::byte* from;
    std::size_t bytes;
    memory_kind target;
    memory_kind source;

    [[nodiscard]] bool stays_on_host() const;
    /// The direction, if one side is pageable and the other is not the host's.
    [[nodiscard]] std::optional<direction> staged_way() const;
  };

  [[nodiscard]] request locate(void* to, const void* from, std::size_t bytes) const;
  [[nodiscard]] bool is_worth_threads(std::size_t bytes) const;
  void copy_located(const request& asked, bool like_memcpy);
  /// By CUDA, cut wherever a pinned range ends.
  void copy_by_ranges(const request& asked, bool like_memcpy);
  void describe(const request& asked, bool queued, copy_transfer& described) const;
  /// Returns whether CUDA is handed pageable memory, which makes the caller wait.
  bool describe(const located_view& to, const located_view& from, segment moved, bool may_stage,
                copy_transfer& described) const;
  /// Sends the segment through a ring.
  void stage(segment& moved, direction way, bool queued, transfer_shape& shape) const;
  /// False if there is no memory for it.
  [[nodiscard]] bool try_moving();
  /// False if there is no memory for it that the device can see.
  [[nodiscard]] bool try_queueing(const std::shared_ptr<copy_transfer>& moved, queue stream);

  const backend& device_;
  stream_order& order_;
  const memory_budget& budget_;
  mover& mover_;
  team& helpers_;
  copy_transfer blocking_;
  std::optional<stopwatch> since_plain_copy_;
  std::map<std::pair<direction, std::size_t>, helper_watch> watches_;  ///< By size, roughly.
};

}  // namespace xferkit::detail
