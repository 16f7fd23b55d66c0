#include <xferkit/error.hpp>

#include <future>
#include <string>

#include "device/backend.hpp"
#include "device/cuda/cuda_check.hpp"
#include "device/cuda/cuda_kernels.hpp"
#include "device/cuda/cuda_queues.hpp"
#include "device/cuda/gather_kernels.hpp"
#include "device/driver/driver_memory.hpp"
#include "platform/driver_exit.hpp"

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

bool is_current(int ordinal) noexcept {
  int current = -1;
  ignore_cuda(cudaGetDevice(&current));
  return current == ordinal;
}

// The runtime follows the driver, unless something between the two numbers the GPUs anew.
bool let_runtime_follow(int ordinal) noexcept {
  if (!is_current(ordinal)) ignore_cuda(cudaSetDevice(ordinal));
  return is_current(ordinal);
}

/// The calling thread's context if that is on this GPU, or else the GPU's primary one.
std::shared_ptr<const driver_context> open_context(int ordinal) {
  const auto current = [=] { return driver_context::current(let_runtime_follow, ordinal); };
  const auto primary = [=] {
    check_cuda(cudaSetDevice(ordinal), "cudaSetDevice");
    return current();
  };
  // On a thread of its own, so that the caller's current device stays as it is.
  auto found = is_current(ordinal) ? current() : std::async(std::launch::async, primary).get();
  if (!found) found = primary();
  if (!found) throw_cuda_error(cudaErrorDeviceUninitialized, "cuCtxGetCurrent");
  return std::make_shared<driver_context>(*found);
}

device_description describe_gpu(const driver_context& context, int ordinal) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, ordinal), "cudaGetDeviceProperties");
  device_description gpu = context.describe();
  gpu.name = properties.name;
  gpu.ordinal = ordinal;
  gpu.uuid = uuid_text(properties.uuid);
  check_cuda(cudaDriverGetVersion(&gpu.driver_version), "cudaDriverGetVersion");
  gpu.total_bytes = properties.totalGlobalMem;
  gpu.cache_bytes = static_cast<std::size_t>(properties.l2CacheSize);
  gpu.capabilities.registration = properties.hostRegisterSupported != 0;
  gpu.capabilities.managed = properties.managedMemory != 0;
  gpu.capabilities.concurrent_managed = properties.concurrentManagedAccess != 0;
  gpu.capabilities.copy_engines = properties.asyncEngineCount;
  gpu.capabilities.pageable_access = properties.pageableMemoryAccess != 0;
  return gpu;
}

}  // namespace

backend open_cuda(std::optional<int> ordinal, const device_allocator& allocator) {
  const uncancellable whole;
  backend opened;
  const int chosen = choose_device(ordinal);
  const auto context = open_context(chosen);
  opened.memory = make_driver_memory(context, allocator);
  skip_driver_cleanup_in_children([&] {
    if (const device_scope there{*opened.memory, std::nothrow})
      driver().query_stream(CU_STREAM_PER_THREAD);
  });
  const device_scope scope(*opened.memory);
  auto kernels = load_kernels();
  opened.description = describe_gpu(*context, chosen);
  opened.description.runs_own_kernels = kernels != nullptr;
  opened.description.most_piece_copies = most_piece_copies;
  opened.queues = make_cuda_queues(context, opened.description.blocking_sync, std::move(kernels));
  return opened;
}

std::shared_ptr<device_memory> open_current_cuda_memory() {
  return make_driver_memory(open_context(choose_device(std::nullopt)));
}

}  // namespace xferkit::detail
