#include "support/application.hpp"

#include <cstring>
#include <deque>
#include <vector>

#include "context/context_state.hpp"
#include "device/cuda/cuda_check.hpp"
#include "device/simulated/host_queues.hpp"
#include "support/kernels.hpp"

namespace xferkit::test {
namespace {

using detail::check_cuda;
using detail::queue_of;

detail::late_scheduler& scheduler_of(context& host) {
  return dynamic_cast<detail::host_queues&>(*detail::access::state_of(host).machine.device.queues)
      .scheduler();
}

class host_application final : public application {
 public:
  explicit host_application(context& host) : scheduler_(scheduler_of(host)) {}
  ~host_application() override {
    gate_ = 1;
    scheduler_.synchronize_all();
  }

  stream_t stream(stream_kind kind) override {
    if (kind == stream_kind::legacy) return nullptr;
    if (kind == stream_kind::per_thread) return cudaStreamPerThread;
    auto* made = reinterpret_cast<stream_t>(&handles_.emplace_back());
    if (kind == stream_kind::blocking) scheduler_.make_blocking(queue_of(made));
    return made;
  }
  void update_late(stream_t on, const word* x, word* y, std::size_t count) override {
    scheduler_.add(queue_of(on), [=] { kernels::update(whole(count), x, y); });
  }
  void close_gate(stream_t on) override { scheduler_.wait_for_flag(queue_of(on), gate_, 1); }
  void open_gates() override { gate_ = 1; }
  void copy(word* to, const word* from, std::size_t count) override {
    scheduler_.add(detail::queue::legacy, [=] { std::memcpy(to, from, count * sizeof(word)); });
    wait_for(nullptr);
  }
  void follow(stream_t later, stream_t earlier) override {
    scheduler_.record(event_, queue_of(earlier));
    scheduler_.wait(queue_of(later), event_);
  }
  void wait_for(stream_t on) override { scheduler_.synchronize(queue_of(on)); }
  void wait_for_all() override { scheduler_.synchronize_all(); }

 private:
  detail::late_scheduler& scheduler_;
  detail::event event_ = scheduler_.create_event();
  detail::flag gate_{0};
  std::deque<long> handles_;
};

class cuda_application final : public application {
 public:
  cuda_application() {
    check_cuda(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "cudaEventCreate");
    void* gate = nullptr;
    check_cuda(cudaHostAlloc(&gate, 2 * sizeof(word), cudaHostAllocDefault), "cudaHostAlloc");
    gate_ = static_cast<word*>(gate);
    // A kernel's first launch may wait for all work on the card.
    gate_[0] = 1;
    close_gate(cudaStreamLegacy);
    update_late(cudaStreamLegacy, gate_, gate_ + 1, 1);
    kernels::transform({0, 1, 1, cudaStreamLegacy}, gate_, gate_ + 1);
    wait_for(nullptr);
    gate_[0] = 0;
  }
  ~cuda_application() override {
    open_gates();
    cudaDeviceSynchronize();
    for (cudaStream_t each : streams_) cudaStreamDestroy(each);
    cudaEventDestroy(event_);
    cudaFreeHost(gate_);
  }

  stream_t stream(stream_kind kind) override {
    if (kind == stream_kind::legacy) return nullptr;
    if (kind == stream_kind::per_thread) return cudaStreamPerThread;
    const unsigned flags =
        kind == stream_kind::blocking ? cudaStreamDefault : cudaStreamNonBlocking;
    check_cuda(cudaStreamCreateWithFlags(&streams_.emplace_back(), flags), "cudaStreamCreate");
    return streams_.back();
  }
  void update_late(stream_t on, const word* x, word* y, std::size_t count) override {
    if (on == nullptr) on = cudaStreamLegacy;
    kernels::delay(on, 2000);
    kernels::update({0, count, count, on}, x, y);
  }
  void close_gate(stream_t on) override { kernels::wait_for_nonzero(on, gate_); }
  void open_gates() override { *static_cast<volatile word*>(gate_) = 1; }
  void copy(word* to, const word* from, std::size_t count) override {
    check_cuda(cudaMemcpy(to, from, count * sizeof(word), cudaMemcpyDefault), "cudaMemcpy");
  }
  void follow(stream_t later, stream_t earlier) override {
    check_cuda(cudaEventRecord(event_, earlier), "cudaEventRecord");
    check_cuda(cudaStreamWaitEvent(later, event_), "cudaStreamWaitEvent");
  }
  void wait_for(stream_t on) override {
    check_cuda(cudaStreamSynchronize(on), "cudaStreamSynchronize");
  }
  void wait_for_all() override { check_cuda(cudaDeviceSynchronize(), "cudaDeviceSynchronize"); }

 private:
  cudaEvent_t event_ = nullptr;
  word* gate_ = nullptr;
  std::vector<cudaStream_t> streams_;
};

}  // namespace

std::unique_ptr<application> application::beside(context& device) {
  if (device.device().ordinal < 0) return std::make_unique<host_application>(device);
  return std::make_unique<cuda_application>();
}

void share_one_hardware_queue(context& host) {
  scheduler_of(host).share_one_hardware_queue();
}

}  // namespace xferkit::test
