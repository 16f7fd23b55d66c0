#pragma once

#include <cuda.h>

#include <cstddef>

namespace xferkit::preload {

/// The driver's own functions, past every hook. They take default streams by explicit handles.
struct driver_api {
  decltype(&cuCtxGetCurrent) current_context;
  decltype(&cuCtxGetId) context_id;
  decltype(&cuCtxGetFlags) context_flags;
  CUresult (*context_device)(CUdevice*);
  decltype(&cuDeviceGetPCIBusId) pci_id;
  decltype(&cuPointerGetAttributes) pointer_attributes;
  decltype(&cuMemHostRegister) register_memory;
  decltype(&cuMemHostUnregister) unregister_memory;
  decltype(&cuThreadExchangeStreamCaptureMode) exchange_capture_mode;
  CUresult (*stream_context)(CUstream, CUcontext*);
  decltype(&cuStreamIsCapturing) is_capturing;
  decltype(&cuStreamQuery) query_stream;
  decltype(&cuStreamSynchronize) synchronize_stream;
  decltype(&cuEventCreate) create_event;
  decltype(&cuEventDestroy) destroy_event;
  decltype(&cuEventRecord) record_event;
  decltype(&cuEventQuery) query_event;
  decltype(&cuEventSynchronize) synchronize_event;
  decltype(&cuMemcpyHtoDAsync) upload;
  decltype(&cuMemcpyDtoHAsync) download;
  decltype(&cuMemcpy2DAsync) copy_rows;
};

/// From the driver that the program has loaded. Null if that lacks any of them.
[[nodiscard]] const driver_api* driver();

/// What a program would reach by this name without this library, or null. It loads nothing.
[[nodiscard]] void* next_definition(const char* name);

/// The same for a call that has been made, which may have been meant for a stub that loads the
/// driver on demand.
[[nodiscard]] void* next_definition_or_load(const char* name);

/// Throws `error` unless the status is success.
void check(CUresult status, const char* call);

struct pointer_facts {
  enum class place { pageable, pinned, device, other };

  place where = place::other;
  int ordinal = -1;
  std::size_t bytes_ahead = 0;  ///< To the end of a device allocation.
};

[[nodiscard]] pointer_facts ask_about(const void* address);

/// Lets this thread allocate and wait while another captures a graph.
class relaxed_capture {
 public:
  relaxed_capture();
  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;
  ~relaxed_capture();

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace xferkit::preload
