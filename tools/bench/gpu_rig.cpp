#include "bench/gpu_rig.hpp"

#include "device/cuda/cuda_check.hpp"

namespace xferkit::microbench {
namespace {

using detail::check_cuda;

std::shared_ptr<CUstream_st> make_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
  return {stream, [](cudaStream_t held) { detail::ignore_cuda(cudaStreamDestroy(held)); }};
}

std::shared_ptr<CUevent_st> make_event() {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreate(&event), "cudaEventCreate");
  return {event, [](cudaEvent_t held) { detail::ignore_cuda(cudaEventDestroy(held)); }};
}

/// Enough reads in flight to fill a link, and room left for a kernel going the other way.
unsigned blocks_to_fill_link() {
  int device = 0;
  int multiprocessors = 0;
  check_cuda(cudaGetDevice(&device), "cudaGetDevice");
  check_cuda(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device),
             "cudaDeviceGetAttribute");
  return 2 * static_cast<unsigned>(multiprocessors);
}

/// Makes `later` wait for what is queued on `earlier` so far, which `event` then marks.
void join_streams(cudaStream_t earlier, cudaEvent_t event, cudaStream_t later) {
  check_cuda(cudaEventRecord(event, earlier), "cudaEventRecord");
  check_cuda(cudaStreamWaitEvent(later, event, 0), "cudaStreamWaitEvent");
}

}  // namespace

void wait_for(launch_site site) {
  check_cuda(cudaStreamSynchronize(site.stream), "cudaStreamSynchronize");
}

gpu_rig::gpu_rig()
    : up_(make_stream()),
      down_(make_stream()),
      start_(make_event()),
      down_done_(make_event()),
      stop_(make_event()),
      flags_(allocate(memory::pinned, sizeof(signals))),
      device_flags_(reinterpret_cast<signals*>(mapped_address(flags_.get()))),
      most_blocks_(blocks_to_fill_link()) {}

volatile signals& gpu_rig::flags() const {
  return *reinterpret_cast<volatile signals*>(flags_.get());
}

void gpu_rig::write_pattern(const rows& target, word seed) const {
  launch_write_pattern(target, seed, up());
  wait_for(up());
}

bool gpu_rig::holds_pattern(const rows& source, word seed) const {
  flags().mismatch = 0;
  launch_check_pattern(source, seed, device_flags_, up());
  wait_for(up());
  return flags().mismatch == 0;
}

std::optional<double> gpu_rig::held_seconds(const std::function<void()>& enqueue) const {
  flags().released = 0;
  flags().gave_up = 0;
  launch_hold(device_flags_, up_.get());
  join_streams(up_.get(), start_.get(), down_.get());
  enqueue();
  join_streams(down_.get(), down_done_.get(), up_.get());
  check_cuda(cudaEventRecord(stop_.get(), up_.get()), "cudaEventRecord");
  flags().released = 1;
  wait_for(up());
  if (flags().gave_up != 0) return std::nullopt;

  float milliseconds = 0;
  check_cuda(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()),
             "cudaEventElapsedTime");
  return milliseconds * 1e-3;
}

}  // namespace xferkit::microbench
