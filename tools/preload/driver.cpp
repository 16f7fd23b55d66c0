#include "preload/driver.hpp"

#include <xferkit/error.hpp>

#include <dlfcn.h>

#include <array>
#include <optional>
#include <string>
#include <type_traits>

#include "preload/dlsym.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::preload {
namespace {

// Never closed: the functions found through it are kept.
void* loaded_driver() {
  return ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
}

std::optional<driver_api> bind_driver() {
  void* const library = loaded_driver();
  if (library == nullptr) return std::nullopt;
  bool complete = true;
  const auto bind = [&](auto& function, const char* name) {
    function =
        reinterpret_cast<std::remove_reference_t<decltype(function)>>(plain_dlsym(library, name));
    complete = complete && function != nullptr;
  };
  driver_api api{};
  bind(api.current_context, "cuCtxGetCurrent");
  bind(api.context_id, "cuCtxGetId");
  bind(api.context_flags, "cuCtxGetFlags");
  bind(api.context_device, "cuCtxGetDevice");
  bind(api.pci_id, "cuDeviceGetPCIBusId");
  bind(api.pointer_attributes, "cuPointerGetAttributes");
  bind(api.register_memory, "cuMemHostRegister_v2");
  bind(api.unregister_memory, "cuMemHostUnregister");
  bind(api.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
  bind(api.stream_context, "cuStreamGetCtx");
  bind(api.is_capturing, "cuStreamIsCapturing");
  bind(api.query_stream, "cuStreamQuery");
  bind(api.synchronize_stream, "cuStreamSynchronize");
  bind(api.create_event, "cuEventCreate");
  bind(api.destroy_event, "cuEventDestroy_v2");
  bind(api.record_event, "cuEventRecord");
  bind(api.query_event, "cuEventQuery");
  bind(api.synchronize_event, "cuEventSynchronize");
  bind(api.upload, "cuMemcpyHtoDAsync_v2");
  bind(api.download, "cuMemcpyDtoHAsync_v2");
  bind(api.copy_rows, "cuMemcpy2DAsync_v2");
  return complete ? std::optional(api) : std::nullopt;
}

}  // namespace

const driver_api* driver() {
  static const std::optional<driver_api> api = bind_driver();
  return api ? &*api : nullptr;
}

// A driver that a plug-in brought along is not in the global scope.
void* next_definition(const char* name) {
  if (void* const next = plain_dlsym(RTLD_NEXT, name)) return next;
  void* const library = loaded_driver();
  return library != nullptr ? plain_dlsym(library, name) : nullptr;
}

void* next_definition_or_load(const char* name) {
  if (void* const next = next_definition(name)) return next;
  return ::dlopen("libcuda.so.1", RTLD_LAZY) != nullptr ? next_definition(name) : nullptr;
}

void check(CUresult status, const char* call) {
  if (status == CUDA_SUCCESS) return;
  throw error(errc::device_failure, std::string(call) + " failed");
}

pointer_facts ask_about(const void* address) {
  using place = pointer_facts::place;
  unsigned type = 0;
  unsigned managed = 0;
  int ordinal = -1;
  CUdeviceptr start = 0;
  std::size_t size = 0;
  void* on_host = nullptr;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                   CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_HOST_POINTER};
  std::array<void*, names.size()> values{&type, &managed, &ordinal, &start, &size, &on_host};
  const CUdeviceptr at = detail::address_of(address);
  if (address == nullptr ||
      driver()->pointer_attributes(names.size(), names.data(), values.data(), at) != CUDA_SUCCESS ||
      managed != 0) {
    return {};
  }
  if (type == 0) return {place::pageable};
  // The host's memory can be mapped for the GPU alone.
  if (type == CU_MEMORYTYPE_HOST && on_host == address) return {place::pinned};
  if (type != CU_MEMORYTYPE_DEVICE) return {};
  return {place::device, ordinal, at - start < size ? size - (at - start) : 0};
}

relaxed_capture::relaxed_capture() {
  check(driver()->exchange_capture_mode(&mode_), "cuThreadExchangeStreamCaptureMode");
}

relaxed_capture::~relaxed_capture() {
  driver()->exchange_capture_mode(&mode_);
}

}  // namespace xferkit::preload
