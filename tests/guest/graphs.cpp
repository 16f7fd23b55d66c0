// Graph captures: another thread's, the caller's, and a function's own.

#include <cuda_runtime_api.h>

#include <chrono>
#include <future>

#include "guest/fresh_process.hpp"

namespace xferkit::test {
namespace {

cudaError_t end_capture(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream, &graph);
  if (graph != nullptr) cudaGraphDestroy(graph);
  return status;
}

/// Does `work` while another thread captures, and gives how that capture ended.
cudaError_t beside_capture(cudaStream_t stream, cudaStreamCaptureMode mode,
                           const std::function<void()>& work) {
  std::promise<void> begun;
  std::future<cudaError_t> ended;
  std::promise<void> done;  // Ends first, so that an exception releases the other thread too.
  ended = std::async(std::launch::async, [&, released = done.get_future()] {
    cudaStreamBeginCapture(stream, mode);
    kernels::delay(stream, 1);
    begun.set_value();
    released.wait();
    return end_capture(stream);
  });
  begun.get_future().wait();
  work();
  done.set_value();
  return ended.get();
}

FRESH_GPU_CASE("Another thread's capture survives every call") {
  context device(isolated());
  const auto app = application::beside(device);
  stream_t mine = app->stream(application::stream_kind::non_blocking);
  transform_case data(mib);
  kept<word> on_device = device.keep(data.y);
  for (const auto mode : {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal}) {
    for (const auto kind :
         {application::stream_kind::blocking, application::stream_kind::non_blocking}) {
      CAPTURE(mode, kind);
      const cudaError_t ended = beside_capture(app->stream(kind), mode, [&] {
        device.release_memory();
        for (const char* text : every_route) data.require_works(device, text);
        device.submit(data.work()).wait();
        device.run_async(data.work(), mine);
        device.copy_async(data.x, on_device, mine);
        device.synchronize();
        CHECK(device.tune(data.work(), racing({"pipelined"})).best().status == status::ok);
        context other(isolated());
        data.require_works(other);
        if (kind == application::stream_kind::non_blocking) return device.copy(data.x, on_device);
        require_error(errc::unsupported, {"captur"}, [&] { device.copy(data.x, on_device); });
      });
      CHECK(ended == cudaSuccess);
    }
  }
}

FRESH_GPU_CASE("Captures that begin at any moment of a run survive") {
  context device(isolated());
  const auto app = application::beside(device);
  cudaStream_t stream = app->stream(application::stream_kind::blocking);
  transform_case data(64);
  data.require_works(device);
  auto lost = std::async(std::launch::async, [stream] {
    int count = 0;
    for (int i = 0; i < 20'000; ++i) {
      cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
      if (end_capture(stream) != cudaSuccess) ++count;
    }
    return count;
  });
  while (lost.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    device.run(data.work());
  CHECK(lost.get() == 0);
  CHECK(data.right());
}

FRESH_GPU_CASE("A call on a stream that is being captured is refused") {
  context device(isolated());
  const auto app = application::beside(device);
  transform_case data;
  kept<word> on_device = device.keep(data.y);
  const auto require_refused = [&](cudaStream_t stream, const std::function<void()>& call) {
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
    require_error(errc::unsupported, {"captured"}, call);
    CHECK(end_capture(stream) == cudaSuccess);
  };
  stream_t stream = app->stream(application::stream_kind::non_blocking);
  require_refused(stream, [&] { device.run_async(data.work(), stream); });
  require_refused(stream, [&] { device.copy_async(data.x, on_device, stream); });
  require_refused(stream, [&] { device.run(data.work(), after{stream}); });
  require_refused(stream, [&] { device.submit(data.work(), after{stream}).wait(); });
  require_refused(cudaStreamPerThread, [&] { device.run(data.work()); });
  require_refused(device.stream(), [&] { device.run(data.work()); });
  data.require_works(device);
}

FRESH_GPU_CASE("A function that fails while it captures leaves no capture behind") {
  context device(isolated());
  transform_case data;
  for (const bool throws : {true, false}) {
    const auto work = data.work([=](chunk c, const word* x, word* y) {
      cudaStreamBeginCapture(c.stream, cudaStreamCaptureModeThreadLocal);
      static_cast<void>(c.scratch<word>(c.size));
      kernels::transform(c, x, y);
      if (throws) throw error(errc::overflow, "half-way through a graph");
    });
    require_error(throws ? errc::overflow : errc::invalid_argument, {"graph"},
                  [&] { device.run(work); });
    data.require_works(device);
  }
}

}  // namespace
}  // namespace xferkit::test
