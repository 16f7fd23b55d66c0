#pragma once

#include <algorithm>
#include <cstddef>

namespace xferkit::detail {

/// Which bytes of an array are kept on the device: stripes, evenly spread. Chunks come in order, so
/// only then does a kept part's work overlap the journey of the rest all through a run.
class kept_stripes {
 public:
  /// Bytes that lie together, up to `end`.
  struct stretch {
    std::size_t end = 0;
    std::byte* on_device = nullptr;  ///< Null if they are not kept.
  };

  kept_stripes() = default;
  /// For `count` elements, with room for `kept_count` of them at `device`.
  kept_stripes(void* device, std::size_t kept_count, std::size_t count, std::size_t element_size);

  explicit operator bool() const { return stripe_ != 0; }
  [[nodiscard]] std::size_t stripe_bytes() const { return stripe_; }
  /// How many of the bytes before `offset` are kept.
  [[nodiscard]] std::size_t kept_before(std::size_t offset) const;
  /// The stretch that starts at `offset`. It may end after the array does.
  [[nodiscard]] stretch from(std::size_t offset) const;
  /// Where the first stripe after `offset` starts.
  [[nodiscard]] std::size_t next_stripe(std::size_t offset) const {
    return (offset / period_ + 1) * period_;
  }
  /// Calls `visit(on_device, offset, bytes)` for what is kept from `first` up to `last`.
  template <class Visit>
  void for_each(std::size_t first, std::size_t last, Visit visit) const {
    for (stretch next; first < last; first = next.end) {
      next = from(first);
      if (next.on_device != nullptr) visit(next.on_device, first, std::min(next.end, last) - first);
    }
  }

 private:
  std::byte* device_ = nullptr;
  std::size_t period_ = 1;
  std::size_t stripe_ = 0;
};

}  // namespace xferkit::detail
