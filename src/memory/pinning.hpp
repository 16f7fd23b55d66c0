#pragma once

#include <cstddef>
#include <memory>
#include <shared_mutex>

#include "memory/memory_source.hpp"

namespace xferkit::detail {

// Registrations belong to the whole process, so the library counts its own in one table.

enum class pinned_by {
  run,   ///< For one run. Other runs must not rely on it.
  user,  ///< For as long as a `registration` lives.
};

/// Registers memory until the result is destroyed, or shares a registration that covers it. Pages
/// that cannot be written are registered as read-only if `may_be_read_only`. Throws `error`.
[[nodiscard]] std::shared_ptr<const void> pin(const std::shared_ptr<memory_source>& source,
                                              const void* data, std::size_t bytes,
                                              bool may_be_read_only, pinned_by owner);

/// Keeps runs from pinning and unpinning. Hold it while CUDA is handed a pageable pointer: a copy
/// that starts while its pages are being unpinned ends in a sticky error.
[[nodiscard]] std::shared_lock<std::shared_mutex> hold_pins_steady();

/// What holds for these bytes for as long as the application leaves them alone. They count as
/// pageable if they are pinned only in part, or only for some run.
[[nodiscard]] address_facts locate_bytes(device_memory& device, const void* data,
                                         std::size_t bytes);

}  // namespace xferkit::detail
