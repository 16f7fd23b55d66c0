#pragma once

#include <memory>

#include "device/driver/driver_link.hpp"

namespace xferkit::detail {

/// The context must be current. `kernels` is null if the GPU cannot run them.
[[nodiscard]] std::unique_ptr<device_queues> make_cuda_queues(
    std::shared_ptr<const driver_context> context, bool blocking_sync,
    std::unique_ptr<const step_kernels> kernels);

}  // namespace xferkit::detail
