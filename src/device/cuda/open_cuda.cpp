#include <xferkit/error.hpp>

#include <array>
#include <string>

#include "device/backend.hpp"
#include "device/cuda/cuda_check.hpp"
#include "device/cuda/cuda_kernels.hpp"
#include "device/cuda/cuda_memory.hpp"
#include "device/cuda/cuda_queues.hpp"
#include "device/cuda/driver.hpp"
#include "util/text.hpp"

namespace xferkit::detail {
namespace {

int choose_device(std::optional<int> ordinal) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    ignore_cuda(status);
    error_details details;
    details.cuda_status = status;
    const std::string cause = status == cudaErrorInsufficientDriver
                                  ? "the NVIDIA driver is missing, or too old for this CUDA runtime"
                                  : cudaGetErrorString(status);
    throw error(errc::no_device, "no usable GPU: " + cause + " (" + cudaGetErrorName(status) + ")",
                details);
  }
  if (!ordinal) check_cuda(cudaGetDevice(&ordinal.emplace()), "cudaGetDevice");
  if (*ordinal < 0 || *ordinal >= count) {
    throw error(errc::no_device, "there is no GPU " + std::to_string(*ordinal) + "; CUDA sees " +
                                     std::to_string(count));
  }
  return *ordinal;
}

std::string uuid_text(const cudaUUID_t& uuid) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string text;
  for (std::size_t i = 0; i < sizeof uuid.bytes; ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    const auto value = static_cast<unsigned char>(uuid.bytes[i]);
    text += {hex[value / 16], hex[value % 16]};
  }
  return text;
}

device_description describe_gpu(int ordinal) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, ordinal), "cudaGetDeviceProperties");
  std::array<char, 32> pci_id{};
  ignore_cuda(cudaDeviceGetPCIBusId(pci_id.data(), pci_id.size(), ordinal));

  device_description gpu;
  gpu.name = properties.name;
  gpu.ordinal = ordinal;
  gpu.uuid = uuid_text(properties.uuid);
  gpu.pci_id = lower_case(pci_id.data());
  check_cuda(cudaDriverGetVersion(&gpu.driver_version), "cudaDriverGetVersion");
  gpu.total_bytes = properties.totalGlobalMem;
  gpu.cache_bytes = static_cast<std::size_t>(properties.l2CacheSize);
  gpu.capabilities.mapping = properties.canMapHostMemory != 0;
  gpu.capabilities.registration = properties.hostRegisterSupported != 0;
  gpu.capabilities.managed = properties.managedMemory != 0;
  gpu.capabilities.concurrent_managed = properties.concurrentManagedAccess != 0;
  gpu.capabilities.copy_engines = properties.asyncEngineCount;
  gpu.capabilities.pageable_access = properties.pageableMemoryAccess != 0;
  gpu.runs_own_kernels = load_kernels();
  unsigned flags = 0;
  check_driver(driver().context_flags(&flags), "cuCtxGetFlags");
  gpu.blocking_sync = (flags & CU_CTX_SCHED_MASK) == CU_CTX_SCHED_BLOCKING_SYNC;
  return gpu;
}

}  // namespace

backend open_cuda(std::optional<int> ordinal, const device_allocator& allocator) {
  backend opened;
  const int chosen = choose_device(ordinal);
  opened.memory = make_cuda_memory(chosen, allocator);
  const device_scope scope(*opened.memory);
  opened.description = describe_gpu(chosen);
  opened.queues = make_cuda_queues(opened.description, opened.memory);
  return opened;
}

std::shared_ptr<device_memory> open_current_cuda_memory() {
  return make_cuda_memory(choose_device(std::nullopt), {});
}

}  // namespace xferkit::detail
