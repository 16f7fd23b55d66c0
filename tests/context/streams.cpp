// Living with the application's own streams and CUDA errors.

#include <cuda_runtime_api.h>

#include "support/cases.hpp"

namespace xferkit::test {
namespace {

std::shared_ptr<CUstream_st> unordered_stream() {
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  return {stream, [](cudaStream_t made) {
            cudaStreamSynchronize(made);
            cudaStreamDestroy(made);
          }};
}

/// Fills the input late on `stream`, then runs at once.
void require_earlier_work_seen(context& device, cudaStream_t stream, after earlier) {
  constexpr std::size_t items = 5003;
  const auto values = seeded(items, 1);
  const guarded_array<word> origin(device, placement::device, values);
  chunk all = whole(items);
  all.stream = stream;
  for (const placement where : {placement::pinned, placement::managed, placement::device}) {
    guarded_array<word> x(device, where, values);
    std::vector<word> y(items);
    for (const char* text : every_route) {
      CAPTURE(where, text);
      x.assign(values);
      // Allocating would wait for the stream, and so hide a missing wait.
      device.run(transform_job(x, y), plan::parse(text));
      kernels::delay(stream, 5000);
      kernels::transform(all, origin.data(), x.data());
      device.run(transform_job(x, y), plan::parse(text), earlier);
      CHECK(same(y, transformed(transformed(values))));
      REQUIRE(cudaStreamSynchronize(stream) == cudaSuccess);
    }
  }
}

TEST_CASE("Earlier work on the legacy default stream is seen", "[gpu]") {
  require_earlier_work_seen(shared_gpu(), cudaStreamLegacy, {});
}

TEST_CASE("Earlier work on the per-thread default stream is seen", "[gpu]") {
  require_earlier_work_seen(shared_gpu(), cudaStreamPerThread, {});
}

TEST_CASE("Earlier work on a stream given to run is seen", "[gpu]") {
  context& device = shared_gpu();
  const auto stream = unordered_stream();
  require_earlier_work_seen(device, stream.get(), after{stream.get()});
}

TEST_CASE("A function that launches on the default stream is right", "[gpu]") {
  context& device = shared_gpu();
  transform_case data(50021);
  const auto work = data.work([](chunk c, const word* x, word* y) {
    c.stream = cudaStreamLegacy;
    kernels::delay(c.stream, 100);
    kernels::transform(c, x, y);
  });
  for (const char* text : every_route) {
    CAPTURE(text);
    data.x = data.expected;
    data.expected = transformed(data.x);
    device.run(work, plan::parse(text));
    CHECK(data.right());
  }
  CHECK(showing(device.tune(work, racing({small_pipeline})), "pipelined").status == status::ok);
}

TEST_CASE("Tuning exposes a function that launches on its own stream", "[gpu]") {
  context& device = shared_gpu();
  transform_case data(50021);
  const auto own = unordered_stream();
  const auto work = data.work([&](chunk c, const word* x, word* y) {
    c.stream = own.get();
    kernels::transform(c, x, y);
  });
  require_error(errc::wrong_result, {"stream"}, [&] { device.tune(work); });
  CHECK(data.untouched());
}

TEST_CASE("A function that synchronises is right and is told what it loses", "[gpu]") {
  context& device = shared_gpu();
  transform_case data(4 * mib);
  const auto work = data.work([](chunk c, const word* x, word* y) {
    kernels::transform(c, x, y);
    cudaStreamSynchronize(c.stream);
  });
  const report found = device.tune(work);
  CAPTURE(found);
  CHECK(showing(found, "pipelined").status == status::ok);
  CHECK(mentions(found, "overlap"));
  CHECK(mentions(found, "synchronis"));
  CHECK_FALSE(mentions(device.tune(data.work()), "synchronis"));
}

TEST_CASE("A function may allocate and free as Thrust does", "[gpu]") {
  context& device = shared_gpu();
  transform_case data;
  const auto work = data.work([](chunk c, const word* x, word* y) {
    void* temporary = nullptr;
    cudaMalloc(&temporary, 1024);
    kernels::transform(c, x, y);
    cudaFree(temporary);
  });
  for (const char* text : every_route) {
    CAPTURE(text);
    data.clear();
    device.run(work, plan::parse(text));
    CHECK(data.right());
  }
}

TEST_CASE("A CUDA error pending at entry is thrown", "[gpu]") {
  context& device = shared_gpu();
  transform_case data;
  const cudaError_t pending = cudaSetDevice(9999);
  REQUIRE(pending != cudaSuccess);
  const error failure = require_error(errc::device_failure, {}, [&] { device.run(data.work()); });
  CHECK(failure.details().cuda_status == pending);
  CHECK_FALSE(failure.details().sticky);
  CHECK(data.untouched());
  data.require_works(device);
}

TEST_CASE("A launch that CUDA rejects is thrown", "[gpu]") {
  context& device = shared_gpu();
  transform_case data;
  const auto work = data.work([](chunk c, const word* x, word* y) {
    c.size = 0;  // An empty grid.
    kernels::transform(c, x, y);
  });
  const error failure = require_error(errc::device_failure, {"transform", "pipelined"},
                                      [&] { device.run(work, plan::parse(small_pipeline)); });
  CHECK(failure.details().cuda_status != cudaSuccess);
  CHECK_FALSE(failure.details().sticky);
  data.require_works(device, small_pipeline);
}

}  // namespace
}  // namespace xferkit::test
