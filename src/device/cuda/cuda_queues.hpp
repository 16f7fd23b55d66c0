#pragma once

#include <memory>

#include "device/device_queues.hpp"

namespace xferkit::detail {

/// The device must be current.
[[nodiscard]] std::unique_ptr<device_queues> make_cuda_queues(int ordinal);

}  // namespace xferkit::detail
