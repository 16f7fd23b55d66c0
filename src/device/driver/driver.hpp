#pragma once

// This folder uses CUDA's driver alone, so that the preloaded library can link it too.

#include <xferkit/export.hpp>

#include <cuda.h>

namespace xferkit::detail {

// Whoever links this folder defines these three.

/// The function as CUDA 12.0 has it, for the legacy default stream; or null.
[[nodiscard]] void* find_in_driver(const char* name);
/// The driver and the runtime give their errors the same numbers.
[[noreturn]] XFERKIT_EXPORT void throw_cuda_error(int number, const char* call);
/// Drops the error that the application's code may have left with the runtime.
void clear_pending_error() noexcept;

inline void check_driver(CUresult status, const char* call) {
  if (status != CUDA_SUCCESS) throw_cuda_error(status, call);
}

template <class Pointer>
class driver_function;

/// One that the driver lacks fails when it is called.
template <class... Arguments>
class driver_function<CUresult (*)(Arguments...)> {
 public:
  explicit driver_function(const char* name)
      : name_(name), found_(reinterpret_cast<CUresult (*)(Arguments...)>(find_in_driver(name))) {}

  CUresult operator()(Arguments... arguments) const noexcept {
    return found_ != nullptr ? found_(arguments...) : CUDA_ERROR_NOT_SUPPORTED;
  }
  /// Throws `error` unless it succeeds.
  void checked(Arguments... arguments) const { check_driver((*this)(arguments...), name_); }

 private:
  const char* name_;
  CUresult (*found_)(Arguments...);
};

/// Every function of the driver that xferkit calls.
struct driver_functions {
// Later headers give some names other arguments; those are spelled out.
// clang-format off
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define XFERKIT_DRIVER(member, name) driver_function<decltype(&(name))> member{#name}
  // clang-format on
  XFERKIT_DRIVER(get_context, cuCtxGetCurrent);
  XFERKIT_DRIVER(set_context, cuCtxSetCurrent);
  XFERKIT_DRIVER(context_id, cuCtxGetId);
  XFERKIT_DRIVER(context_flags, cuCtxGetFlags);
  driver_function<CUresult (*)(CUdevice*)> context_device{"cuCtxGetDevice"};
  XFERKIT_DRIVER(device_attribute, cuDeviceGetAttribute);
  XFERKIT_DRIVER(pci_id, cuDeviceGetPCIBusId);
  XFERKIT_DRIVER(exchange_capture_mode, cuThreadExchangeStreamCaptureMode);

  XFERKIT_DRIVER(allocate, cuMemAlloc);
  XFERKIT_DRIVER(allocate_managed, cuMemAllocManaged);
  XFERKIT_DRIVER(allocate_pinned, cuMemHostAlloc);
  XFERKIT_DRIVER(release, cuMemFree);
  XFERKIT_DRIVER(release_pinned, cuMemFreeHost);
  XFERKIT_DRIVER(memory_info, cuMemGetInfo);
  XFERKIT_DRIVER(register_memory, cuMemHostRegister);
  XFERKIT_DRIVER(unregister_memory, cuMemHostUnregister);
  XFERKIT_DRIVER(pointer_attributes, cuPointerGetAttributes);
  XFERKIT_DRIVER(range_attribute, cuMemRangeGetAttribute);
  driver_function<CUresult (*)(CUdeviceptr, size_t, CUmem_advise, CUdevice)> advise{"cuMemAdvise"};
  driver_function<CUresult (*)(CUdeviceptr, size_t, CUdevice, CUstream)> prefetch{
      "cuMemPrefetchAsync"};

  XFERKIT_DRIVER(create_stream, cuStreamCreateWithPriority);
  driver_function<CUresult (*)(CUstream, CUcontext*)> stream_context{"cuStreamGetCtx"};
  XFERKIT_DRIVER(is_capturing, cuStreamIsCapturing);
  XFERKIT_DRIVER(query_stream, cuStreamQuery);
  XFERKIT_DRIVER(synchronize_stream, cuStreamSynchronize);
  XFERKIT_DRIVER(destroy_stream, cuStreamDestroy);
  XFERKIT_DRIVER(wait_for_event, cuStreamWaitEvent);
  XFERKIT_DRIVER(create_event, cuEventCreate);
  XFERKIT_DRIVER(record_event, cuEventRecord);
  XFERKIT_DRIVER(query_event, cuEventQuery);
  XFERKIT_DRIVER(synchronize_event, cuEventSynchronize);
  XFERKIT_DRIVER(elapsed_time, cuEventElapsedTime);
  XFERKIT_DRIVER(destroy_event, cuEventDestroy);

  XFERKIT_DRIVER(copy_now, cuMemcpy);
  XFERKIT_DRIVER(copy, cuMemcpyAsync);
  XFERKIT_DRIVER(copy_rows, cuMemcpy2DAsync);
  XFERKIT_DRIVER(copy_slices, cuMemcpy3DAsync);
  XFERKIT_DRIVER(use_flags, cuStreamBatchMemOp);
  XFERKIT_DRIVER(launch, cuLaunchKernel);
  XFERKIT_DRIVER(launch_on_host, cuLaunchHostFunc);

  XFERKIT_DRIVER(create_graph, cuGraphCreate);
  XFERKIT_DRIVER(add_copy_node, cuGraphAddMemcpyNode);
  XFERKIT_DRIVER(add_flags_node, cuGraphAddBatchMemOpNode);
  XFERKIT_DRIVER(add_kernel_node, cuGraphAddKernelNode);
  XFERKIT_DRIVER(instantiate_graph, cuGraphInstantiateWithFlags);
  XFERKIT_DRIVER(launch_graph, cuGraphLaunch);
  XFERKIT_DRIVER(destroy_instance, cuGraphExecDestroy);
  XFERKIT_DRIVER(destroy_graph, cuGraphDestroy);
#undef XFERKIT_DRIVER
};

/// CUDA must have been loaded.
[[nodiscard]] const driver_functions& driver();

}  // namespace xferkit::detail
