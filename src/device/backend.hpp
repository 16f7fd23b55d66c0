#pragma once

#include <xferkit/device_info.hpp>
#include <xferkit/host_device.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "device/device_memory.hpp"
#include "device/device_queues.hpp"

namespace xferkit::detail {

struct device_description {
  std::string name;
  int ordinal = -1;    ///< -1 for the host device.
  std::string uuid;    ///< As NVML writes it, without `GPU-`.
  std::string pci_id;  ///< `0000:3b:00.0`
  int driver_version = 0;
  std::size_t total_bytes = 0;
  std::size_t cache_bytes = 0;
  xferkit::capabilities capabilities;

  [[nodiscard]] bool is_host() const { return ordinal < 0; }
  [[nodiscard]] const char* backend_name() const { return is_host() ? "host" : "cuda"; }
};

/// The seam under the executor. Memory is shared because allocations may outlive their context.
struct backend {
  device_description description;
  std::shared_ptr<device_memory> memory;
  std::unique_ptr<device_queues> queues;
};

/// Opens this GPU, or the current one. Throws `errc::no_device`.
[[nodiscard]] backend open_cuda(std::optional<int> ordinal);
/// The memory of whichever GPU is current at each call.
[[nodiscard]] std::shared_ptr<device_memory> open_current_cuda_memory();

[[nodiscard]] backend open_host(const host_device& settings);

}  // namespace xferkit::detail
