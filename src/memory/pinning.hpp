#pragma once

#include <cstddef>
#include <memory>

#include "memory/memory_source.hpp"

namespace xferkit::detail {

/// Registers memory until the result is destroyed. Pages that cannot be written are registered as
/// read-only if `may_be_read_only`. Throws `error`.
[[nodiscard]] std::shared_ptr<const void> pin(std::shared_ptr<memory_source> source,
                                              const void* data, std::size_t bytes,
                                              bool may_be_read_only);

}  // namespace xferkit::detail
