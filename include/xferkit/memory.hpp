#pragma once

#include <xferkit/detail/range.hpp>
#include <xferkit/export.hpp>
#include <xferkit/kinds.hpp>

#include <cstddef>
#include <memory>
#include <type_traits>

namespace xferkit {

class context;

namespace detail {

class memory_source;

/// A null source stands for CUDA's current device.
XFERKIT_EXPORT std::shared_ptr<memory_source> source_of(const context& owner);
XFERKIT_EXPORT void* allocate(memory_source* source, memory_kind kind, std::size_t count,
                              std::size_t size);
XFERKIT_EXPORT void deallocate(memory_source* source, memory_kind kind, void* data,
                               std::size_t bytes) noexcept;

XFERKIT_EXPORT std::shared_ptr<const void> pin_elements(std::shared_ptr<memory_source> source,
                                                        const void* data, std::size_t count,
                                                        std::size_t size);

template <class T, memory_kind Kind>
class allocator {
 public:
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;
  template <class Other>
  struct rebind {
    using other = allocator<Other, Kind>;
  };

  allocator() = default;
  explicit allocator(const context& owner) : source_(source_of(owner)) {}
  template <class Other>
  allocator(const allocator<Other, Kind>& other) noexcept : source_(other.source_) {}
  // No moves: a container that was moved from must keep a working allocator.
  allocator(const allocator&) = default;
  allocator& operator=(const allocator&) = default;
  ~allocator() = default;

  [[nodiscard]] T* allocate(std::size_t count) {
    static_assert(alignof(T) <= 256);
    return static_cast<T*>(detail::allocate(source_.get(), Kind, count, sizeof(T)));
  }
  void deallocate(T* data, std::size_t count) noexcept {
    detail::deallocate(source_.get(), Kind, data, count * sizeof(T));
  }

  template <class Other>
  bool operator==(const allocator<Other, Kind>& other) const noexcept {
    return source_ == other.source_;
  }
  template <class Other>
  bool operator!=(const allocator<Other, Kind>& other) const noexcept {
    return source_ != other.source_;
  }

 private:
  template <class, memory_kind>
  friend class allocator;

  std::shared_ptr<memory_source> source_;
};

}  // namespace detail

// Standard allocators of 512-byte aligned memory. By default they use CUDA's current device; built
// from a context, they use its device, which may be the host device. The memory may outlive the
// context. `allocate` throws `error` with `errc::out_of_memory`. Freeing may wait for all work on
// the card, as `cudaFree` does.

/// Pinned, mapped host memory. Large blocks use huge pages, and some freed blocks are kept for
/// reuse.
template <class T>
using pinned_allocator = detail::allocator<T, memory_kind::pinned>;

/// Managed memory. It refuses to pass the managed budget, or half of the card's free memory.
template <class T>
using managed_allocator = detail::allocator<T, memory_kind::managed>;

/// Pins existing host memory for as long as this object lives; the memory must live longer.
/// Memory that is pinned already is left as it is, and stays pinned while any of these has it.
/// Throws `error` if it cannot be pinned. Unpinning waits for all work on the card.
class registration {
 public:
  registration() = default;
  template <class T>
  registration(const T* data, std::size_t count)
      : pin_(detail::pin_elements(nullptr, data, count, sizeof(T))) {}
  template <class T>
  registration(const context& owner, const T* data, std::size_t count)
      : pin_(detail::pin_elements(detail::source_of(owner), data, count, sizeof(T))) {}

  template <class Range, class = detail::borrowed_element<Range>>
  explicit registration(Range&& range)
      : registration(detail::range_data(range), std::size(range)) {}
  template <class Range, class = detail::borrowed_element<Range>>
  registration(const context& owner, Range&& range)
      : registration(owner, detail::range_data(range), std::size(range)) {}

  registration(registration&&) noexcept = default;
  registration& operator=(registration&&) noexcept = default;
  registration(const registration&) = delete;
  registration& operator=(const registration&) = delete;
  ~registration() = default;

 private:
  std::shared_ptr<const void> pin_;
};

}  // namespace xferkit
