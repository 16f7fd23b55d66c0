#pragma once

#include <xferkit/device_allocator.hpp>
#include <xferkit/device_info.hpp>
#include <xferkit/host_device.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "device/device_memory.hpp"
#include "device/device_queues.hpp"
#include "platform/backoff.hpp"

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
  bool runs_own_kernels = true;         ///< Whether the library's kernels have loaded.
  std::size_t most_piece_copies = 168;  ///< In one launch of them.
  bool blocking_sync = false;           ///< The application wants waits to sleep.

  [[nodiscard]] patience waiting() const { return blocking_sync ? sleepy : eager; }
  [[nodiscard]] bool is_host() const { return ordinal < 0; }
  [[nodiscard]] const char* backend_name() const { return is_host() ? "host" : "cuda"; }
};

/// A device as transfers see it.
struct linked_device {
  const device_description& description;
  device_memory& memory;
  device_link& link;
};

/// The seam under the engine. Memory is shared because allocations may outlive their context.
struct backend {
  device_description description;
  std::shared_ptr<device_memory> memory;
  std::unique_ptr<device_queues> queues;

  [[nodiscard]] linked_device linked() const { return {description, *memory, *queues}; }
};

/// Opens this GPU, or the current one, in the CUDA context that the runtime would use for it.
/// Throws `errc::no_device`.
[[nodiscard]] backend open_cuda(std::optional<int> ordinal, const device_allocator& allocator = {});
/// The memory of the calling thread's GPU.
[[nodiscard]] std::shared_ptr<device_memory> open_current_cuda_memory();

[[nodiscard]] backend open_host(const host_device& settings,
                                const device_allocator& allocator = {});

}  // namespace xferkit::detail
