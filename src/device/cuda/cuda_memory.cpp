#include "device/cuda/cuda_memory.hpp"

#include <cuda.h>

#include <array>

#include "device/cuda/cuda_check.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

using attribute_query = CUresult (*)(unsigned, CUpointer_attribute*, void**, CUdeviceptr);

// Only the driver knows where a pinned range ends. Asking the runtime for the function spares
// users from linking libcuda.
attribute_query load_attribute_query() {
  constexpr const char* name = "cuPointerGetAttributes";
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  check_cuda(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault), name);
#else
  check_cuda(cudaGetDriverEntryPoint(name, &function, cudaEnableDefault), name);
#endif
  return reinterpret_cast<attribute_query>(function);
}

/// The facts about a pinned address, in one call. Nothing for other memory, or while the thread has
/// no context yet.
std::optional<address_facts> probe_pinned(const void* address) {
  static const attribute_query query = load_attribute_query();
  unsigned type = 0;
  unsigned managed = 0;
  std::byte* on_device = nullptr;
  CUdeviceptr start = 0;
  std::size_t size = 0;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                   CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, names.size()> values{&type, &managed, &on_device, &start, &size};
  if (query(names.size(), names.data(), values.data(), address_of(address)) != CUDA_SUCCESS ||
      type != CU_MEMORYTYPE_HOST || managed != 0 || on_device == nullptr) {
    return std::nullopt;
  }
  const std::uintptr_t inside =
      address_of(address) - start < size ? address_of(address) : address_of(on_device);
  return address_facts{memory_kind::pinned, on_device,
                       inside - start < size ? start + size - inside : 0};
}

cudaError_t advise(const void* data, std::size_t bytes, cudaMemoryAdvise advice) {
#if CUDART_VERSION >= 13000
  return cudaMemAdvise(data, bytes, advice, {cudaMemLocationTypeHost, 0});
#else
  return cudaMemAdvise(data, bytes, advice, cudaCpuDeviceId);
#endif
}

class cuda_memory final : public device_memory {
 public:
  explicit cuda_memory(std::optional<int> ordinal) : ordinal_(ordinal) {}

  void* allocate(memory_kind kind, std::size_t bytes) override {
    void* data = nullptr;
    if (kind == memory_kind::pinned) {
      check_cuda(cudaHostAlloc(&data, bytes, cudaHostAllocPortable), "cudaHostAlloc");
    } else if (kind == memory_kind::managed) {
      check_cuda(cudaMallocManaged(&data, bytes), "cudaMallocManaged");
    } else {
      check_cuda(cudaMalloc(&data, bytes), "cudaMalloc");
    }
    return data;
  }

  void release(memory_kind kind, void* data) noexcept override {
    ignore_cuda(kind == memory_kind::pinned ? cudaFreeHost(data) : cudaFree(data));
  }

  std::size_t free_bytes() override {
    std::size_t free = 0;
    std::size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return free;
  }

  void pin(const void* data, std::size_t bytes, bool read_only) override {
    const unsigned flags = cudaHostRegisterPortable | (read_only ? cudaHostRegisterReadOnly : 0U);
    check_cuda(cudaHostRegister(const_cast<void*>(data), bytes, flags), "cudaHostRegister");
  }

  void unpin(const void* data) noexcept override {
    ignore_cuda(cudaHostUnregister(const_cast<void*>(data)));
  }

  bool pins_in_place() override {
    int device = 0;
    int can = 0;
    check_cuda(cudaGetDevice(&device), "cudaGetDevice");
    check_cuda(cudaDeviceGetAttribute(&can, cudaDevAttrCanUseHostPointerForRegisteredMem, device),
               "cudaDeviceGetAttribute");
    return can != 0;
  }

  address_facts probe(const void* address) override {
    if (const auto pinned = probe_pinned(address)) return *pinned;
    cudaPointerAttributes found{};
    check_cuda(cudaPointerGetAttributes(&found, address), "cudaPointerGetAttributes");
    auto* on_device = static_cast<std::byte*>(found.devicePointer);
    switch (found.type) {
      case cudaMemoryTypeHost: return probe_pinned(address).value_or(address_facts{});
      case cudaMemoryTypeManaged: return {memory_kind::managed, on_device};
      case cudaMemoryTypeDevice:
        return {memory_kind::device, on_device, 0, ordinal_ && found.device != *ordinal_};
      default: return {};
    }
  }

  bool is_read_mostly(const void* data, std::size_t bytes) override {
    int advised = 0;
    check_cuda(cudaMemRangeGetAttribute(&advised, sizeof advised, cudaMemRangeAttributeReadMostly,
                                        data, bytes),
               "cudaMemRangeGetAttribute");
    return advised != 0;
  }

  void advise_read_mostly(const void* data, std::size_t bytes) override {
    check_cuda(advise(data, bytes, cudaMemAdviseSetReadMostly), "cudaMemAdvise");
  }

  void withdraw_read_mostly(const void* data, std::size_t bytes) noexcept override {
    ignore_cuda(advise(data, bytes, cudaMemAdviseUnsetReadMostly));
  }

  int enter() noexcept override {
    if (!ordinal_) return unchanged;
    int current = *ordinal_;
    ignore_cuda(cudaGetDevice(&current));
    if (current == *ordinal_) return unchanged;
    ignore_cuda(cudaSetDevice(*ordinal_));
    return current;
  }

  void leave(int entered) noexcept override {
    if (entered != unchanged) ignore_cuda(cudaSetDevice(entered));
  }

 private:
  static constexpr int unchanged = -1;

  std::optional<int> ordinal_;
};

}  // namespace

std::shared_ptr<device_memory> make_cuda_memory(std::optional<int> ordinal) {
  return std::make_shared<cuda_memory>(ordinal);
}

}  // namespace xferkit::detail
