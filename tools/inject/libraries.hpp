#pragma once

#include <cupti.h>

#include <optional>

namespace xferkit::power {

// The library links neither CUPTI nor CUDA: it must use the very copies that the program has.

struct cupti_functions {
  decltype(&cuptiGetVersion) version = nullptr;
  decltype(&cuptiSubscribe) subscribe = nullptr;
  decltype(&cuptiEnableCallback) enable_callback = nullptr;
  decltype(&cuptiActivityRegisterCallbacks) register_buffers = nullptr;
  decltype(&cuptiActivityEnable) enable_activity = nullptr;
  decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
  decltype(&cuptiActivityGetNumDroppedRecords) dropped_records = nullptr;
  decltype(&cuptiActivityFlushAll) flush = nullptr;
};

struct driver_functions {
  CUresult (*current_device)(CUdevice*) = nullptr;
  CUresult (*device_uuid)(CUuuid*, CUdevice) = nullptr;
  CUresult (*is_capturing)(CUstream, CUstreamCaptureStatus*) = nullptr;
  CUresult (*graph_nodes)(CUgraph, CUgraphNode*, size_t*) = nullptr;
  CUresult (*node_type)(CUgraphNode, CUgraphNodeType*) = nullptr;
  CUresult (*child_graph)(CUgraphNode, CUgraph*) = nullptr;
};

/// From the file that XFERKIT_CUPTI_LIBRARY names; else the program's own CUPTI; else a toolkit's.
[[nodiscard]] std::optional<cupti_functions> load_cupti();

/// From the driver that is loaded already.
[[nodiscard]] std::optional<driver_functions> load_driver();

}  // namespace xferkit::power
