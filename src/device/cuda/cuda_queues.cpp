#include "device/cuda/cuda_queues.hpp"

#include <mutex>
#include <utility>
#include <vector>

#include "device/cuda/cuda_check.hpp"
#include "device/cuda/cuda_kernels.hpp"
#include "device/cuda/driver.hpp"
#include "device/cuda/gather_kernels.hpp"
#include "util/arithmetic.hpp"

namespace xferkit::detail {
namespace {

class cuda_queues final : public device_queues {
 public:
  cuda_queues(const device_description& gpu, std::shared_ptr<device_memory> memory)
      : ordinal_(gpu.ordinal), blocking_sync_(gpu.blocking_sync), memory_(std::move(memory)) {}
  cuda_queues(const cuda_queues&) = delete;
  cuda_queues& operator=(const cuda_queues&) = delete;
  ~cuda_queues() override {
    const device_scope scope(*memory_, std::nothrow);
    if (!scope) return;
    for (cudaEvent_t marker : events_) ignore_cuda(cudaEventDestroy(marker));
    for (cudaStream_t stream : streams_) ignore_cuda(cudaStreamDestroy(stream));
  }

  // Uploads have priority, so that unpacking does not queue behind the user's kernel.
  void create_streams() {
    for (const int priority : {-1, 0, 0}) {
      cudaStream_t stream = nullptr;
      check_cuda(cudaStreamCreateWithPriority(&stream, cudaStreamDefault, priority),
                 "cudaStreamCreate");
      streams_.push_back(stream);
    }
  }

  void copy(queue on, void* to, const void* from, std::size_t bytes) override {
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, get(on)), "cudaMemcpyAsync");
  }

  void copy_rows(queue on, strided to, strided from, std::size_t row_bytes,
                 std::size_t rows) override {
    check_cuda(cudaMemcpy2DAsync(to.data, to.pitch, from.data, from.pitch, row_bytes, rows,
                                 cudaMemcpyDefault, get(on)),
               "cudaMemcpy2DAsync");
  }

  void copy_box(queue on, const box_position& to, const box_position& from,
                std::size_t bytes) override {
    launch_box_copy(get(on), to, from, bytes);
    check_cuda(cudaGetLastError(), "the gathering kernel");
  }

  void copy_pieces(queue on, const piece_copy* copies, std::size_t count) override {
    launch_piece_copies(get(on), copies, count);
    check_cuda(cudaGetLastError(), "the gathering kernel");
  }

  void fill(queue on, void* to, std::byte value, std::size_t bytes) override {
    check_cuda(cudaMemsetAsync(to, static_cast<int>(value), bytes, get(on)), "cudaMemsetAsync");
  }

  void prefetch(queue on, const void* data, std::size_t bytes, bool to_device) override {
#if CUDART_VERSION >= 13000
    const cudaMemLocation place{to_device ? cudaMemLocationTypeDevice : cudaMemLocationTypeHost,
                                ordinal_};
    const cudaError_t status = cudaMemPrefetchAsync(data, bytes, place, 0, get(on));
#else
    const cudaError_t status =
        cudaMemPrefetchAsync(data, bytes, to_device ? ordinal_ : cudaCpuDeviceId, get(on));
#endif
    check_cuda(status, "cudaMemPrefetchAsync");
  }

  void unpack(queue on, void* to, const void* from, const packed_tile* tiles,
              std::size_t count) override {
    launch_unpack(get(on), to, from, tiles, count);
    check_cuda(cudaGetLastError(), "the unpacking kernel");
  }

  void copy_after(queue on, double seconds, const piece_copy* copies, std::size_t count) override {
    launch_late_copies(get(on), seconds, copies, count);
    check_cuda(cudaGetLastError(), "the stalling kernel");
  }

  void launch(kernel_call& call) override {
    try {
      call.invoke();
    } catch (...) {
      end_capture();
      throw;
    }
    const cudaError_t status = cudaGetLastError();
    const bool left_capturing = end_capture();
    check_cuda(status, "the job's function left a CUDA error");
    if (left_capturing) {
      throw error(errc::invalid_argument, "the job's function left its stream capturing a graph");
    }
  }

  void set_flag(queue on, flag& counter, std::uint32_t value) override {
    check_driver(driver().write_value(get(on), address_of(&counter), value, 0),
                 "cuStreamWriteValue32");
  }

  void wait_for_flag(queue on, const flag& counter, std::uint32_t value) override {
    check_driver(
        driver().wait_value(get(on), address_of(&counter), value, CU_STREAM_WAIT_VALUE_GEQ),
        "cuStreamWaitValue32");
  }

  event create_event(bool timed) override {
    const unsigned flags = (timed ? cudaEventDefault : cudaEventDisableTiming) |
                           (blocking_sync_ ? cudaEventBlockingSync : cudaEventDefault);
    cudaEvent_t marker = nullptr;
    check_cuda(cudaEventCreateWithFlags(&marker, flags), "cudaEventCreate");
    const std::lock_guard lock(mutex_);
    events_.push_back(marker);
    return event{address_of(marker)};
  }

  void record(event marker, queue on) override {
    check_cuda(cudaEventRecord(get(marker), get(on)), "cudaEventRecord");
  }

  void wait(queue on, event marker) override {
    check_cuda(cudaStreamWaitEvent(get(on), get(marker)), "cudaStreamWaitEvent");
  }

  bool reached(event marker) override {
    return has_ended(cudaEventQuery(get(marker)));
  }

  // Unless the application has asked it to sleep, CUDA would spin for however long the wait is.
  void await(event marker) override {
    if (blocking_sync_) return check_cuda(cudaEventSynchronize(get(marker)), work_failed);
    for (backoff idle(eager); !reached(marker);) idle.pause();
  }

  double seconds_between(event first, event second) override {
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, get(first), get(second)),
               "cudaEventElapsedTime");
    return static_cast<double>(milliseconds) * 1e-3;
  }

  void synchronize(queue on) override {
    if (blocking_sync_) return check_cuda(cudaStreamSynchronize(get(on)), work_failed);
    for (backoff idle(eager); !has_ended(cudaStreamQuery(get(on)));) idle.pause();
  }

  // `cudaDeviceSynchronize` destroys other threads' captures; `cudaFree` waits as long, and does
  // not.
  void wait_for_all_streams() override {
    void* block = nullptr;
    const cudaError_t status = cudaMalloc(&block, 1);
    if (status == cudaErrorMemoryAllocation) return ignore_cuda(status);
    check_cuda(status, "cudaMalloc");
    check_cuda(cudaFree(block), work_failed);
  }

  bool blocking_streams_are_idle() override {
    return has_ended(cudaStreamQuery(cudaStreamLegacy));
  }

  bool is_capturing(queue on) override {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaError_t status = cudaStreamIsCapturing(get(on), &capture);
    if (status != cudaErrorStreamCaptureImplicit) check_cuda(status, "cudaStreamIsCapturing");
    ignore_cuda(status);
    return status != cudaSuccess || capture != cudaStreamCaptureStatusNone;
  }

  void copy_now(void* to, const void* from, std::size_t bytes) override {
    check_cuda(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "cudaMemcpy");
  }

  void throw_pending_error() override {
    check_cuda(cudaGetLastError(), "a CUDA error was pending before this call");
  }

  [[nodiscard]] stream_t stream() const override {
    return get(queue::compute);
  }

 private:
  static constexpr const char* work_failed = "the queued work failed";

  static bool has_ended(cudaError_t status) {
    if (status != cudaErrorNotReady) check_cuda(status, work_failed);
    return status == cudaSuccess;
  }

  /// Ends a capture that a job's function began on the compute queue, and says whether it had.
  bool end_capture() const noexcept {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    ignore_cuda(cudaStreamIsCapturing(stream(), &capture));
    if (capture == cudaStreamCaptureStatusNone) return false;
    cudaGraph_t graph = nullptr;
    ignore_cuda(cudaStreamEndCapture(stream(), &graph));
    if (graph != nullptr) ignore_cuda(cudaGraphDestroy(graph));
    static_cast<void>(cudaGetLastError());
    return true;
  }

  [[nodiscard]] cudaStream_t get(queue on) const {
    const auto value = static_cast<std::uintptr_t>(on);
    const std::uintptr_t own = value - static_cast<std::uintptr_t>(queue::upload);
    return own < streams_.size() ? streams_[own] : reinterpret_cast<cudaStream_t>(value);
  }
  [[nodiscard]] static cudaEvent_t get(event marker) {
    return reinterpret_cast<cudaEvent_t>(static_cast<std::uintptr_t>(marker));
  }

  int ordinal_;
  bool blocking_sync_;
  std::shared_ptr<device_memory> memory_;
  std::vector<cudaStream_t> streams_;
  std::mutex mutex_;
  std::vector<cudaEvent_t> events_;
};

}  // namespace

std::unique_ptr<device_queues> make_cuda_queues(const device_description& gpu,
                                                std::shared_ptr<device_memory> memory) {
  auto queues = std::make_unique<cuda_queues>(gpu, std::move(memory));
  queues->create_streams();
  return queues;
}

}  // namespace xferkit::detail
