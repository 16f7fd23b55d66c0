#pragma once

#include <memory>
#include <optional>

#include "device/device_memory.hpp"

namespace xferkit::detail {

/// Without an ordinal, each call acts on the device that is current.
[[nodiscard]] std::shared_ptr<device_memory> make_cuda_memory(std::optional<int> ordinal);

}  // namespace xferkit::detail
