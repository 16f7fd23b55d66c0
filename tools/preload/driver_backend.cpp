#include "preload/driver_backend.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "preload/driver.hpp"
#include "util/text.hpp"

namespace xferkit::preload {
namespace {

using detail::event;
using detail::queue;

[[noreturn]] void refuse_unneeded() {
  throw error(errc::unsupported, "the preloaded library makes only staged copies");
}

// Pinned memory is always the library's own pages, registered: their address stays the library's
// when the context ends, so asking the driver about it tells whether that has happened.
class driver_memory final : public detail::device_memory {
 public:
  explicit driver_memory(const backend_state& state) : state_(state) {}

  void pin(const void* data, std::size_t bytes, bool /*read_only*/) override {
    // After a fork, an old kernel would give this process copies of the pages that the GPU uses.
    ::madvise(const_cast<void*>(data), bytes, MADV_DONTFORK);
    check(driver()->register_memory(const_cast<void*>(data), bytes, 0), "cuMemHostRegister");
  }
  void unpin(const void* data) noexcept override {
    driver()->unregister_memory(const_cast<void*>(data));
  }
  bool pins_in_place() override { return true; }
  [[nodiscard]] const void* registry() const override { return nullptr; }
  [[nodiscard]] std::uint64_t life() const override { return 0; }
  [[nodiscard]] bool is_lost() const noexcept override { return state_.lost; }
  detail::thread_state enter() noexcept override { return {nullptr, 0, !state_.lost}; }
  void leave(const detail::thread_state&) noexcept override {}

  void* allocate(memory_kind, std::size_t) override { refuse_unneeded(); }
  void release(memory_kind, void*) noexcept override {}
  std::size_t free_bytes() override { refuse_unneeded(); }
  detail::address_facts probe(const void*) override { refuse_unneeded(); }
  bool is_read_mostly(const void*, std::size_t) override { refuse_unneeded(); }
  void advise_read_mostly(const void*, std::size_t) override { refuse_unneeded(); }
  void withdraw_read_mostly(const void*, std::size_t) noexcept override {}

 private:
  const backend_state& state_;
};

// Its events end with the context.
class driver_queues final : public detail::device_queues {
 public:
  driver_queues(const backend_state& state, bool sleeping) : state_(state), sleeping_(sleeping) {}

  // The bytes lie within one slice.
  void copy(queue /*on*/, void* to, const void* from, std::size_t bytes) override {
    const copy_call& call = *state_.call;
    const copy_side& side = call.device(state_.way);
    const bool up = state_.way == heading::up;
    auto* staging = static_cast<std::byte*>(up ? const_cast<void*>(from) : to);
    const std::size_t offset = detail::address_of(up ? to : from) - detail::address_of(side.base);
    const std::size_t slice_bytes = call.row_bytes * call.rows;
    const CUdeviceptr slice =
        detail::address_of(side.base) + offset / slice_bytes * side.slice_pitch;
    std::size_t at = offset % slice_bytes;
    if (side.pitch == call.row_bytes) return copy_dense(slice + at, staging, bytes);

    for (const std::size_t end = at + bytes; at < end;) {
      const std::size_t into_row = at % call.row_bytes;
      const CUdeviceptr device = slice + at / call.row_bytes * side.pitch + into_row;
      const std::size_t rows = into_row == 0 ? (end - at) / call.row_bytes : 0;
      const std::size_t length =
          rows != 0 ? rows * call.row_bytes : std::min(end - at, call.row_bytes - into_row);
      rows != 0 ? copy_pitched(device, staging, rows) : copy_dense(device, staging, length);
      staging += length;
      at += length;
    }
  }

  event create_event(bool /*timed*/) override {
    CUevent marker = nullptr;
    check(driver()->create_event(
              &marker, CU_EVENT_DISABLE_TIMING | (sleeping_ ? CU_EVENT_BLOCKING_SYNC : 0)),
          "cuEventCreate");
    return event{detail::address_of(marker)};
  }
  void record(event marker, queue /*on*/) override {
    check(driver()->record_event(handle_of(marker), state_.call->stream), "cuEventRecord");
  }
  bool reached(event marker) override {
    const CUresult status = driver()->query_event(handle_of(marker));
    if (status != CUDA_ERROR_NOT_READY) check(status, "cuEventQuery");
    return status == CUDA_SUCCESS;
  }
  void await(event marker) override {
    check(driver()->synchronize_event(handle_of(marker)), "cuEventSynchronize");
  }
  void synchronize(queue /*on*/) override {
    check(driver()->synchronize_stream(state_.call->stream), "cuStreamSynchronize");
  }
  [[nodiscard]] stream_t stream() const override { return state_.call->stream; }

  void copy_rows(queue, detail::strided, detail::strided, std::size_t, std::size_t) override {
    refuse_unneeded();
  }
  void copy_box(queue, const detail::box_position&, const detail::box_position&,
                std::size_t) override {
    refuse_unneeded();
  }
  void copy_pieces(queue, const detail::piece_copy*, std::size_t) override { refuse_unneeded(); }
  void fill(queue, void*, std::byte, std::size_t) override { refuse_unneeded(); }
  void prefetch(queue, const void*, std::size_t, bool) override { refuse_unneeded(); }
  void unpack(queue, void*, const void*, const detail::packed_tile*, std::size_t) override {
    refuse_unneeded();
  }
  void copy_after(queue, double, const detail::piece_copy*, std::size_t) override {
    refuse_unneeded();
  }
  void launch(detail::kernel_call&) override { refuse_unneeded(); }
  void set_flag(queue, detail::flag&, std::uint32_t) override { refuse_unneeded(); }
  void wait_for_flag(queue, const detail::flag&, std::uint32_t) override { refuse_unneeded(); }
  void wait(queue, event) override { refuse_unneeded(); }
  double seconds_between(event, event) override { refuse_unneeded(); }
  void wait_for_all_streams() override { refuse_unneeded(); }
  bool blocking_streams_are_idle() override { refuse_unneeded(); }
  bool is_capturing(queue) override { refuse_unneeded(); }
  void copy_now(void*, const void*, std::size_t) override { refuse_unneeded(); }
  void throw_pending_error() override { refuse_unneeded(); }

 private:
  static CUevent handle_of(event marker) {
    return reinterpret_cast<CUevent>(static_cast<std::uintptr_t>(marker));
  }

  void copy_dense(CUdeviceptr device, std::byte* staging, std::size_t bytes) const {
    check(state_.way == heading::up ? driver()->upload(device, staging, bytes, stream())
                                    : driver()->download(staging, device, bytes, stream()),
          "cuMemcpyAsync");
  }

  void copy_pitched(CUdeviceptr device, std::byte* staging, std::size_t rows) const {
    const std::size_t pitch = state_.call->device(state_.way).pitch;
    CUDA_MEMCPY2D rectangle{};  // NOLINT(bugprone-invalid-enum-default-initialization)
    rectangle.WidthInBytes = state_.call->row_bytes;
    rectangle.Height = rows;
    if (state_.way == heading::up) {
      rectangle.srcMemoryType = CU_MEMORYTYPE_HOST;
      rectangle.srcHost = staging;
      rectangle.srcPitch = rectangle.WidthInBytes;
      rectangle.dstMemoryType = CU_MEMORYTYPE_DEVICE;
      rectangle.dstDevice = device;
      rectangle.dstPitch = pitch;
    } else {
      rectangle.srcMemoryType = CU_MEMORYTYPE_DEVICE;
      rectangle.srcDevice = device;
      rectangle.srcPitch = pitch;
      rectangle.dstMemoryType = CU_MEMORYTYPE_HOST;
      rectangle.dstHost = staging;
      rectangle.dstPitch = rectangle.WidthInBytes;
    }
    check(driver()->copy_rows(&rectangle, stream()), "cuMemcpy2DAsync");
  }

  const backend_state& state_;
  bool sleeping_;
};

}  // namespace

detail::backend open_driver_backend(const backend_state& state) {
  detail::backend opened;
  detail::device_description& gpu = opened.description;
  unsigned flags = 0;
  std::array<char, 32> pci_id{};
  check(driver()->context_device(&gpu.ordinal), "cuCtxGetDevice");
  check(driver()->context_flags(&flags), "cuCtxGetFlags");
  check(driver()->pci_id(pci_id.data(), pci_id.size(), gpu.ordinal), "cuDeviceGetPCIBusId");
  gpu.pci_id = detail::lower_case(pci_id.data());
  gpu.blocking_sync = (flags & CU_CTX_SCHED_MASK) == CU_CTX_SCHED_BLOCKING_SYNC;
  gpu.runs_own_kernels = false;
  opened.memory = std::make_shared<driver_memory>(state);
  opened.queues = std::make_unique<driver_queues>(state, gpu.blocking_sync);
  return opened;
}

}  // namespace xferkit::preload
