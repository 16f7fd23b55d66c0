#include "device/driver/driver_memory.hpp"

#include <array>
#include <utility>

#include "device/borrowed_memory.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

class driver_memory final : public device_memory {
 public:
  driver_memory(std::shared_ptr<const driver_context> context, const device_allocator& allocator)
      : context_(std::move(context)), borrowed_(allocator) {
    if (!borrowed_) return;
    const device_scope scope(*this);
    driver().create_stream.checked(&allocating_, CU_STREAM_NON_BLOCKING, 0);
  }
  driver_memory(const driver_memory&) = delete;
  driver_memory& operator=(const driver_memory&) = delete;
  ~driver_memory() override {
    if (allocating_ == nullptr || process_.forked()) return;
    if (const device_scope scope{*this, std::nothrow}) driver().destroy_stream(allocating_);
  }

  void* allocate(memory_kind kind, std::size_t bytes) override {
    if (kind == memory_kind::device && borrowed_) return borrow(bytes);
    if (kind == memory_kind::pinned) {
      void* data = nullptr;
      driver().allocate_pinned.checked(&data, bytes, CU_MEMHOSTALLOC_PORTABLE);
      return data;
    }
    CUdeviceptr data = 0;
    kind == memory_kind::managed
        ? driver().allocate_managed.checked(&data, bytes, CU_MEM_ATTACH_GLOBAL)
        : driver().allocate.checked(&data, bytes);
    return reinterpret_cast<void*>(data);
  }

  void release(memory_kind kind, void* data) noexcept override {
    if (kind == memory_kind::device && borrowed_) return borrowed_.release(data, allocating_);
    kind == memory_kind::pinned ? driver().release_pinned(data)
                                : driver().release(address_of(data));
  }

  std::size_t free_bytes() override {
    std::size_t free = 0;
    std::size_t total = 0;
    driver().memory_info.checked(&free, &total);
    return free;
  }

  void pin(const void* data, std::size_t bytes, bool read_only) override {
    const unsigned flags =
        CU_MEMHOSTREGISTER_PORTABLE | (read_only ? CU_MEMHOSTREGISTER_READ_ONLY : 0U);
    driver().register_memory.checked(const_cast<void*>(data), bytes, flags);
  }

  void unpin(const void* data) noexcept override {
    driver().unregister_memory(const_cast<void*>(data));
  }

  bool pins_in_place() override {
    int can = 0;
    driver().device_attribute.checked(
        &can, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, context_->device());
    return can != 0;
  }

  address_facts probe(const void* address) override {
    return probe_address(address, context_->device());
  }

  [[nodiscard]] const void* registry() const override { return nullptr; }

  bool is_read_mostly(const void* data, std::size_t bytes) override {
    int advised = 0;
    driver().range_attribute.checked(&advised, sizeof advised, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY,
                                     address_of(data), bytes);
    return advised != 0;
  }

  void advise_read_mostly(const void* data, std::size_t bytes) override {
    driver().advise.checked(address_of(data), bytes, CU_MEM_ADVISE_SET_READ_MOSTLY, CU_DEVICE_CPU);
  }

  void withdraw_read_mostly(const void* data, std::size_t bytes) noexcept override {
    driver().advise(address_of(data), bytes, CU_MEM_ADVISE_UNSET_READ_MOSTLY, CU_DEVICE_CPU);
  }

  [[nodiscard]] std::uint64_t life() const override { return context_->life(); }
  [[nodiscard]] bool is_lost() const noexcept override { return context_->is_lost(); }
  thread_state enter() noexcept override { return context_->enter(); }
  void leave(const thread_state& before) noexcept override { context_->leave(before); }

 private:
  // Every queue may use the memory, so it must be there before any does.
  void* borrow(std::size_t bytes) {
    void* data = nullptr;
    try {
      data = borrowed_.allocate(bytes, allocating_);
    } catch (const error&) {
      clear_pending_error();
      throw;
    }
    const CUresult status = driver().synchronize_stream(allocating_);
    if (status != CUDA_SUCCESS) borrowed_.release(data, allocating_);
    check_driver(status, "the device allocator's work failed");
    return data;
  }

  std::shared_ptr<const driver_context> context_;
  borrowed_memory borrowed_;
  CUstream allocating_ = nullptr;
  process_mark process_;
};

}  // namespace

std::shared_ptr<device_memory> make_driver_memory(std::shared_ptr<const driver_context> context,
                                                  const device_allocator& allocator) {
  return std::make_shared<driver_memory>(std::move(context), allocator);
}

address_facts probe_address(const void* address, CUdevice device) {
  unsigned type = 0;
  unsigned managed = 0;
  int ordinal = device;
  std::byte* on_device = nullptr;
  void* on_host = nullptr;
  CUdeviceptr start = 0;
  std::size_t size = 0;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                   CU_POINTER_ATTRIBUTE_HOST_POINTER,   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                   CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, names.size()> values{&type,    &managed, &ordinal, &on_device,
                                         &on_host, &start,   &size};
  if (address == nullptr) return {};
  driver().pointer_attributes.checked(names.size(), names.data(), values.data(),
                                      address_of(address));
  const std::uintptr_t inside =
      address_of(address) - start < size ? address_of(address) : address_of(on_device);
  const std::size_t ahead = inside - start < size ? start + size - inside : 0;
  if (managed != 0) return {memory_kind::managed, on_device};
  if (type == CU_MEMORYTYPE_DEVICE)
    return {memory_kind::device, on_device, 0, ordinal != device, ahead};
  if (type != CU_MEMORYTYPE_HOST || on_device == nullptr) return {};
  // The host's memory can be mapped for the GPU alone, and must then be treated as its own.
  if (on_host == nullptr) return {memory_kind::device, on_device};
  return {memory_kind::pinned, on_device, ahead};
}

}  // namespace xferkit::detail
