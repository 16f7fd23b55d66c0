#include "device/cuda/driver.hpp"

#include "device/cuda/cuda_check.hpp"

namespace xferkit::detail {
namespace {

template <class Function>
void load(Function& function, const char* name) {
  void* found = nullptr;
#if CUDART_VERSION >= 12050
  check_cuda(cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableLegacyStream), name);
#else
  check_cuda(cudaGetDriverEntryPoint(name, &found, cudaEnableLegacyStream), name);
#endif
  if (found == nullptr) throw_cuda_error(cudaErrorInsufficientDriver, name);
  function = reinterpret_cast<Function>(found);
}

}  // namespace

const driver_functions& driver() {
  static const driver_functions functions = [] {
    driver_functions all{};
    load(all.get_context, "cuCtxGetCurrent");
    load(all.set_context, "cuCtxSetCurrent");
    load(all.context_id, "cuCtxGetId");
    load(all.context_flags, "cuCtxGetFlags");
    load(all.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
    load(all.pointer_attributes, "cuPointerGetAttributes");
    load(all.wait_value, "cuStreamWaitValue32");
    load(all.write_value, "cuStreamWriteValue32");
    return all;
  }();
  return functions;
}

// The driver and the runtime give their errors the same numbers.
void check_driver(CUresult status, const char* call) {
  check_cuda(static_cast<cudaError_t>(status), call);
}

}  // namespace xferkit::detail
