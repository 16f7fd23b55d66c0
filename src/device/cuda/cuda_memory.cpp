#include "device/cuda/cuda_memory.hpp"

#include <array>
#include <optional>

#include "device/borrowed_memory.hpp"
#include "device/cuda/cuda_check.hpp"
#include "device/cuda/cuda_context.hpp"
#include "util/arithmetic.hpp"
#include "util/process.hpp"

namespace xferkit::detail {
namespace {

/// The facts about a pinned address, in one call; only the driver knows where its range ends.
/// Nothing for other memory.
std::optional<address_facts> probe_pinned(const void* address) {
  unsigned type = 0;
  unsigned managed = 0;
  std::byte* on_device = nullptr;
  void* on_host = nullptr;
  CUdeviceptr start = 0;
  std::size_t size = 0;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                   CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_HOST_POINTER};
  std::array<void*, names.size()> values{&type, &managed, &on_device, &start, &size, &on_host};
  if (driver().pointer_attributes(names.size(), names.data(), values.data(), address_of(address)) !=
          CUDA_SUCCESS ||
      type != CU_MEMORYTYPE_HOST || managed != 0 || on_device == nullptr) {
    return std::nullopt;
  }
  // The host's memory can be mapped for the GPU alone, and must then be treated as its own.
  if (on_host == nullptr) return address_facts{memory_kind::device, on_device};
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
  cuda_memory(int ordinal, const device_allocator& allocator)
      : context_(ordinal), borrowed_(allocator) {
    if (!borrowed_) return;
    const device_scope scope(*this);
    check_cuda(cudaStreamCreateWithFlags(&allocating_, cudaStreamNonBlocking), "cudaStreamCreate");
  }
  cuda_memory(const cuda_memory&) = delete;
  cuda_memory& operator=(const cuda_memory&) = delete;
  ~cuda_memory() override {
    if (allocating_ == nullptr || process_.forked()) return;
    if (const device_scope scope{*this, std::nothrow}) ignore_cuda(cudaStreamDestroy(allocating_));
  }

  void* allocate(memory_kind kind, std::size_t bytes) override {
    if (kind == memory_kind::device && borrowed_) return borrow(bytes);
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
    if (kind == memory_kind::device && borrowed_) return borrowed_.release(data, allocating_);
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
    int can = 0;
    check_cuda(cudaDeviceGetAttribute(&can, cudaDevAttrCanUseHostPointerForRegisteredMem,
                                      context_.ordinal()),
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
        return {memory_kind::device, on_device, 0, found.device != context_.ordinal()};
      default: return {};
    }
  }

  [[nodiscard]] const void* registry() const override { return nullptr; }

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

  [[nodiscard]] std::uint64_t life() const override { return context_.life(); }
  [[nodiscard]] bool is_lost() const noexcept override { return context_.is_lost(); }
  thread_state enter() noexcept override { return context_.enter(); }
  void leave(const thread_state& before) noexcept override { context_.leave(before); }

 private:
  // Every queue may use the memory, so it must be there before any does.
  void* borrow(std::size_t bytes) {
    void* data = nullptr;
    try {
      data = borrowed_.allocate(bytes, allocating_);
      check_cuda(cudaStreamSynchronize(allocating_), "the device allocator's work failed");
    } catch (...) {
      if (data != nullptr) borrowed_.release(data, allocating_);
      static_cast<void>(cudaGetLastError());
      throw;
    }
    return data;
  }

  cuda_context context_;
  borrowed_memory borrowed_;
  cudaStream_t allocating_ = nullptr;
  process_mark process_;
};

}  // namespace

std::shared_ptr<device_memory> make_cuda_memory(int ordinal, const device_allocator& allocator) {
  return std::make_shared<cuda_memory>(ordinal, allocator);
}

}  // namespace xferkit::detail
