#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "transfer/located_view.hpp"
#include "transfer/widening.hpp"

namespace xferkit::detail {

/// Equally long ranges of two views.
struct copy_leg {
  located_view to;
  located_view from;
  std::size_t bytes = 0;
  std::size_t to_offset = 0;
  std::size_t from_offset = 0;
  /// Set by `put_in_memory_order` if a copy engine could take it in one call.
  std::optional<engine_copy> as_one_call = {};
  /// Set if a staged upload takes its gaps along.
  std::shared_ptr<const widened_box> widened = nullptr;

  [[nodiscard]] bool goes_down() const { return is_on_host(to.memory); }
  [[nodiscard]] std::size_t staged_bytes() const { return widened ? widened->bytes : bytes; }
  /// The side that threads would touch, and the other.
  [[nodiscard]] const located_view& near() const { return goes_down() ? to : from; }
  [[nodiscard]] const located_view& far() const { return goes_down() ? from : to; }
};

enum class ordering {
  like_memcpy,  ///< As `cudaMemcpy`, which may return before an upload has arrived.
  blocking,     ///< The bytes have arrived when the call returns.
  queued,       ///< As `cudaMemcpyAsync` on pinned memory.
};

/// A copy, which is one step of its stream however many legs it has.
struct copy_request {
  std::vector<copy_leg> legs;
  queue stream = queue::legacy;
  ordering order = ordering::blocking;
  /// Told the bytes done now and then while the call waits. It may throw to stop the copy.
  std::function<void(std::size_t)> meanwhile = nullptr;
  /// A call that makes the whole copy. If it is set, the driver is never handed the host's memory
  /// in any other way.
  std::function<void()> by_driver = nullptr;
  /// That call may return long before its end. It is then waited for only now and then, to time it.
  bool driver_returns_early = false;
  /// A costly check of the host's memory, made only if threads are about to touch it, and timed as
  /// part of their work. If it fails, `by_driver` makes the copy.
  std::function<bool()> may_stage = nullptr;
};

/// Adds the copy of the same range of two views: one leg, or one for each member of a list that
/// holds large boxes, or memory of both the host and the device.
void add_legs(std::vector<copy_leg>& legs, const located_view& to, const located_view& from,
              device_memory& memory, std::size_t offset, std::size_t bytes);

/// Reorders and merges the axes of both sides alike, so that one side is walked by rising
/// addresses: the host's if a kernel can rearrange the bytes on the device, and else the device's.
void put_in_memory_order(copy_leg& leg, bool has_kernels);

}  // namespace xferkit::detail
