#include "device/cuda/cuda_check.hpp"

#include <xferkit/error.hpp>

#include <string>

namespace xferkit::detail {
namespace {

bool is_sticky(cudaError_t status) {
  // By number, since older toolkits lack some names: a contained error, a leak of tensor memory,
  // an MPS client that was terminated, and a failed external device.
  for (const int number : {226, 721, 810, 911}) {
    if (static_cast<int>(status) == number) return true;
  }
  switch (status) {
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorECCUncorrectable:
    case cudaErrorNvlinkUncorrectable: return true;
    default: return false;
  }
}

errc classify(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation: return errc::out_of_memory;
    case cudaErrorNoDevice:
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary: return errc::no_device;
    default: return errc::device_failure;
  }
}

}  // namespace

// Asking the runtime spares users from linking libcuda.
void* find_in_driver(const char* name) {
  void* found = nullptr;
#if CUDART_VERSION >= 12050
  ignore_cuda(cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableLegacyStream));
#else
  ignore_cuda(cudaGetDriverEntryPoint(name, &found, cudaEnableLegacyStream));
#endif
  return found;
}

void clear_pending_error() noexcept {
  static_cast<void>(cudaGetLastError());
}

void throw_cuda_error(int number, const char* call) {
  const auto status = static_cast<cudaError_t>(number);
  ignore_cuda(status);
  error_details details;
  details.cuda_status = status;
  details.sticky = is_sticky(status);
  const errc code = classify(status);
  const std::string source = code == errc::no_device ? "no usable GPU" : call;
  throw error(code,
              source + ": " + cudaGetErrorString(status) + " (" + cudaGetErrorName(status) + ")",
              details);
}

}  // namespace xferkit::detail
