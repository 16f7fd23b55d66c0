#pragma once

#include <xferkit/detail/view_spec.hpp>

#include <memory>

#include "device/backend.hpp"
#include "transfer/view.hpp"

namespace xferkit::detail {

/// Whether it is threads, and not the device, that should touch such memory in a copy.
[[nodiscard]] inline bool is_on_host(memory_kind kind) {
  return kind == memory_kind::pageable || kind == memory_kind::pinned;
}

/// A checked view, with what the device says about its memory.
struct located_view {
  view data;
  std::size_t bytes = 0;
  /// Of a list that mixes kinds: `device` if any piece is there, and otherwise `pageable`.
  memory_kind memory = memory_kind::pageable;
  /// Whether a kernel can use every address as it is.
  bool reachable = false;
  std::shared_ptr<const piece_table> pieces;  ///< What `data` refers to, if anything.
};

/// `bytes` is not 0.
[[nodiscard]] located_view locate_dense(const void* data, std::size_t bytes, device_memory& memory);

/// Reads a view's indices, and checks it. Throws `errc::invalid_argument`, naming the position.
/// Of a `written` view's overlaps with itself, it finds only repeated indices.
[[nodiscard]] located_view locate_view(const view_spec& spec, bool written, const backend& device);

}  // namespace xferkit::detail
