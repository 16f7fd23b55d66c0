#pragma once

#include <xferkit/device_allocator.hpp>

#include <memory>

#include "device/driver/driver_context.hpp"

namespace xferkit::detail {

[[nodiscard]] std::shared_ptr<device_memory> make_driver_memory(
    std::shared_ptr<const driver_context> context, const device_allocator& allocator = {});

/// What the driver says of an address, to a thread whose context is on `device`. Throws `error`.
[[nodiscard]] address_facts probe_address(const void* address, CUdevice device);

}  // namespace xferkit::detail
