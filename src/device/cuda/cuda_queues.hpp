#pragma once

#include <memory>

#include "device/backend.hpp"

namespace xferkit::detail {

/// The device must be current.
[[nodiscard]] std::unique_ptr<device_queues> make_cuda_queues(
    const device_description& gpu, std::shared_ptr<device_memory> memory);

}  // namespace xferkit::detail
