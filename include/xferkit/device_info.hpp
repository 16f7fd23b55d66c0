#pragma once

#include <cstddef>
#include <string>

namespace xferkit {

/// The most memory of each kind that a context takes, in bytes.
struct budgets {
  std::size_t host = 0;  ///< Ordinary memory, for the copies that `tune` works on.
  std::size_t pinned = 0;
  std::size_t device = 0;
  std::size_t managed = 0;
};

/// What a device can do.
struct capabilities {
  bool mapping = true;             ///< Kernels can read and write pinned host memory.
  bool registration = true;        ///< Existing host memory can be pinned.
  bool managed = true;             ///< There is managed memory.
  bool concurrent_managed = true;  ///< It can be prefetched, and touched while kernels run.
  int copy_engines = 2;            ///< Only reported; no plan depends on it.
  /// Kernels can read and write ordinary memory, as on Grace Hopper or with Linux's HMM.
  bool pageable_access = false;
};

/// A context's device, and what the context may use of the machine.
struct device_info {
  std::string name;
  int ordinal = -1;  ///< CUDA's number for the device; -1 for the host device.
  xferkit::capabilities capabilities;
  xferkit::budgets budgets;
  std::size_t threads = 1;  ///< Usable threads, the caller's included.
};

}  // namespace xferkit
