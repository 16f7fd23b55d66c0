#pragma once

#include <xferkit/device_allocator.hpp>

#include <memory>

#include "device/device_memory.hpp"

namespace xferkit::detail {

/// Opens a `cuda_context` on this GPU.
[[nodiscard]] std::shared_ptr<device_memory> make_cuda_memory(int ordinal,
                                                              const device_allocator& allocator);

}  // namespace xferkit::detail
