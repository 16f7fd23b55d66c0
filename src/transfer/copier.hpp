#pragma once

#include <map>
#include <optional>
#include <utility>

#include "platform/helper_watch.hpp"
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

  [[nodiscard]] const transfer_shape& shape() const override { return shape_; }
  bool open_part(std::size_t /*ticket*/, std::vector<segment>& uploads) override {
    if (way_ == direction::up) uploads.push_back(moved_);
    return true;
  }
  void list_downloads(std::size_t /*ticket*/, std::vector<segment>& downloads) override {
    if (way_ == direction::down) downloads.push_back(moved_);
  }

 private:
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
  /// False if there is no memory to stage in.
  [[nodiscard]] bool try_staging(const request& asked);
  /// By CUDA, cut wherever a pinned range ends.
  void copy_by_ranges(const request& asked, bool like_memcpy);
  void describe(const request& asked, bool queued, copy_transfer& described) const;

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
