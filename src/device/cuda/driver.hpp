#pragma once

#include <cuda.h>

namespace xferkit::detail {

/// The driver's functions that the runtime has no counterpart for. Asking the runtime for them
/// spares users from linking libcuda.
struct driver_functions {
  decltype(&cuCtxGetCurrent) get_context;
  decltype(&cuCtxSetCurrent) set_context;
  decltype(&cuCtxGetId) context_id;
  decltype(&cuCtxGetFlags) context_flags;
  decltype(&cuThreadExchangeStreamCaptureMode) exchange_capture_mode;
  decltype(&cuPointerGetAttributes) pointer_attributes;
  decltype(&cuStreamWaitValue32) wait_value;
  decltype(&cuStreamWriteValue32) write_value;
};

/// Throws `error` if the driver lacks one.
[[nodiscard]] const driver_functions& driver();

void check_driver(CUresult status, const char* call);

}  // namespace xferkit::detail
