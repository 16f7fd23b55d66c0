#include "device/cuda/cuda_queues.hpp"

#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "device/cuda/cuda_check.hpp"
#include "device/cuda/cuda_kernels.hpp"

namespace xferkit::detail {
namespace {

/// The streams of contexts that have ended, for later ones. None is ever destroyed: a framework
/// that a job's function has lent one to remembers it, and uses it as late as at exit.
class stream_store {
 public:
  static stream_store& instance() {
    static auto* const store = new stream_store;
    return *store;
  }

  std::vector<CUstream> take(const driver_context& context) {
    std::unique_lock lock(mutex_);
    if (auto spare = by_life_.extract(context.life())) return std::move(spare.mapped());
    lock.unlock();
    std::vector<CUstream> streams;
    // Uploads have priority, so that unpacking does not queue behind the user's kernel.
    for (const int priority : {-1, 0, 0})
      driver().create_stream.checked(&streams.emplace_back(), CU_STREAM_DEFAULT, priority);
    return streams;
  }

  void give_back(const driver_context& context, const std::vector<CUstream>& streams) {
    const std::lock_guard lock(mutex_);
    by_life_.emplace(context.life(), streams);
  }

 private:
  std::mutex mutex_;
  std::multimap<std::uint64_t, std::vector<CUstream>> by_life_;
};

class cuda_queues final : public device_queues, public driver_link {
 public:
  using driver_link::driver_link;
  cuda_queues(const cuda_queues&) = delete;
  cuda_queues& operator=(const cuda_queues&) = delete;
  ~cuda_queues() override { stream_store::instance().give_back(context(), own_streams()); }

  void fill(queue on, void* to, std::byte value, std::size_t bytes) override {
    check_cuda(cudaMemsetAsync(to, static_cast<int>(value), bytes, handle_of(on)),
               "cudaMemsetAsync");
  }

  void copy_after(queue on, double seconds, const piece_copy* copies, std::size_t count) override {
    launch_late_copies(handle_of(on), seconds, copies, count);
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

  double seconds_between(event first, event second) override {
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, handle_of(first), handle_of(second)),
               "cudaEventElapsedTime");
    return static_cast<double>(milliseconds) * 1e-3;
  }

  // `cudaDeviceSynchronize` destroys other threads' captures; `cudaFree` waits as long, and does
  // not.
  void wait_for_all_streams() override {
    void* block = nullptr;
    const cudaError_t status = cudaMalloc(&block, 1);
    if (status == cudaErrorMemoryAllocation) return ignore_cuda(status);
    check_cuda(status, "cudaMalloc");
    check_cuda(cudaFree(block), "the queued work failed");
  }

  void throw_pending_error() override {
    check_cuda(cudaGetLastError(), "a CUDA error was pending before this call");
  }

  [[nodiscard]] stream_t stream() const override { return handle_of(queue::compute); }

 private:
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
};

}  // namespace

std::unique_ptr<device_queues> make_cuda_queues(std::shared_ptr<const driver_context> context,
                                                bool blocking_sync,
                                                std::unique_ptr<const step_kernels> kernels) {
  std::vector<CUstream> streams = stream_store::instance().take(*context);
  return std::make_unique<cuda_queues>(std::move(context), blocking_sync, std::move(streams),
                                       std::move(kernels));
}

}  // namespace xferkit::detail
