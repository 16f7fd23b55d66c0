#include "device/cuda/cuda_queues.hpp"

#include <array>
#include <chrono>
#include <thread>
#include <vector>

#include "device/cuda/cuda_check.hpp"
#include "device/cuda/cuda_kernels.hpp"

namespace xferkit::detail {
namespace {

struct cuda_deleter {
  void operator()(cudaStream_t stream) const { ignore_cuda(cudaStreamDestroy(stream)); }
  void operator()(cudaEvent_t marker) const { ignore_cuda(cudaEventDestroy(marker)); }
};
using owned_stream = std::unique_ptr<CUstream_st, cuda_deleter>;
using owned_event = std::unique_ptr<CUevent_st, cuda_deleter>;

// The streams are blocking ones, so a function that launches on the legacy default stream is still
// ordered after its upload and before its download.
owned_stream make_stream(int priority) {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithPriority(&stream, cudaStreamDefault, priority),
             "cudaStreamCreate");
  return owned_stream(stream);
}

owned_event make_event(unsigned flags) {
  cudaEvent_t marker = nullptr;
  check_cuda(cudaEventCreateWithFlags(&marker, flags), "cudaEventCreate");
  return owned_event(marker);
}

void CUDART_CB sleep_for_microseconds(void* count) {
  std::this_thread::sleep_for(std::chrono::microseconds(reinterpret_cast<std::uintptr_t>(count)));
}

class cuda_queues final : public device_queues {
 public:
  // Uploads have priority, so that unpacking does not queue behind the user's kernel.
  explicit cuda_queues(int ordinal)
      : ordinal_(ordinal), streams_{make_stream(-1), make_stream(0), make_stream(0)} {}

  void copy(queue on, void* to, const void* from, std::size_t bytes) override {
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, get(on)), "cudaMemcpyAsync");
  }

  void copy_rows(queue on, strided to, strided from, std::size_t row_bytes,
                 std::size_t rows) override {
    check_cuda(cudaMemcpy2DAsync(to.data, to.pitch, from.data, from.pitch, row_bytes, rows,
                                 cudaMemcpyDefault, get(on)),
               "cudaMemcpy2DAsync");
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

  void hold(queue on, double seconds) override {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the callback's only argument is a pointer.
    auto* count = reinterpret_cast<void*>(static_cast<std::uintptr_t>(seconds * 1e6));
    check_cuda(cudaLaunchHostFunc(get(on), sleep_for_microseconds, count), "cudaLaunchHostFunc");
  }

  void launch(kernel_call& call) override {
    call.invoke();
    check_cuda(cudaGetLastError(), "the job's function left a CUDA error");
  }

  event create_event(bool timed) override {
    events_.push_back(make_event(timed ? cudaEventDefault : cudaEventDisableTiming));
    return event{events_.size() - 1};
  }

  void record(event marker, queue on) override {
    check_cuda(cudaEventRecord(get(marker), get(on)), "cudaEventRecord");
  }

  void wait(queue on, event marker) override {
    check_cuda(cudaStreamWaitEvent(get(on), get(marker)), "cudaStreamWaitEvent");
  }

  bool reached(event marker) override {
    const cudaError_t status = cudaEventQuery(get(marker));
    if (status == cudaErrorNotReady) return false;
    check_cuda(status, "the queued work failed");
    return true;
  }

  void await(event marker) override {
    check_cuda(cudaEventSynchronize(get(marker)), "the queued work failed");
  }

  double seconds_between(event first, event second) override {
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, get(first), get(second)),
               "cudaEventElapsedTime");
    return static_cast<double>(milliseconds) * 1e-3;
  }

  void synchronize(queue on) override {
    check_cuda(cudaStreamSynchronize(get(on)), "the queued work failed");
  }

  void copy_now(void* to, const void* from, std::size_t bytes) override {
    check_cuda(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "cudaMemcpy");
  }

  void throw_pending_error() override {
    check_cuda(cudaGetLastError(), "a CUDA error was pending before this call");
  }

  // Synchronising the legacy stream would wait for every blocking stream of the application, so it
  // is only asked: if it is idle, all of them are.
  void wait_for_default_streams() override {
    const cudaError_t status = cudaStreamQuery(cudaStreamLegacy);
    if (status == cudaErrorNotReady) return mark_earlier_work(nullptr)();
    check_cuda(status, "work on the default stream failed");
  }

  void follow_default_streams() override {
    check_cuda(cudaEventRecord(earlier_.get(), cudaStreamPerThread), "marking earlier work");
    check_cuda(cudaStreamWaitEvent(stream(), earlier_.get()), "cudaStreamWaitEvent");
  }

  // An event on the per-thread stream also follows the legacy stream's work.
  std::function<void()> mark_earlier_work(stream_t other) override {
    std::vector<std::shared_ptr<CUevent_st>> markers;
    for (cudaStream_t earlier : {cudaStreamPerThread, other}) {
      if (earlier == nullptr) continue;
      markers.emplace_back(make_event(cudaEventDisableTiming));
      check_cuda(cudaEventRecord(markers.back().get(), earlier), "marking earlier work");
    }
    return [markers] {
      for (const auto& marker : markers) {
        check_cuda(cudaEventSynchronize(marker.get()), "earlier work failed");
      }
    };
  }

  [[nodiscard]] stream_t stream() const override {
    return get(queue::compute);
  }

 private:
  [[nodiscard]] cudaStream_t get(queue on) const {
    return streams_[static_cast<std::size_t>(on)].get();
  }
  [[nodiscard]] cudaEvent_t get(event marker) const {
    return events_[static_cast<std::size_t>(marker)].get();
  }

  int ordinal_;
  std::array<owned_stream, 3> streams_;
  std::vector<owned_event> events_;
  owned_event earlier_ = make_event(cudaEventDisableTiming);
};

}  // namespace

std::unique_ptr<device_queues> make_cuda_queues(int ordinal) {
  return std::make_unique<cuda_queues>(ordinal);
}

}  // namespace xferkit::detail
