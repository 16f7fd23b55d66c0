// Kernels on streams that the library does not know.

#include <cuda_runtime_api.h>

#include "guest/fresh_process.hpp"

namespace xferkit::test {
namespace {

FRESH_GPU_CASE_ON_ANY_QUEUES("Tuning refuses a function on its own stream however slow it is") {
  context device(isolated());
  const auto app = application::beside(device);
  stream_t own = app->stream(application::stream_kind::non_blocking);
  transform_case data(mib);
  for (const unsigned microseconds : {0U, 30'000U}) {
    for (const bool waits : {false, true}) {
      CAPTURE(microseconds, waits);
      const auto stray = [=](chunk c, const word* x, word* y) {
        c.stream = own;
        if (microseconds != 0) kernels::delay(own, microseconds);
        kernels::update(c, x, y);
        if (waits) cudaStreamSynchronize(own);
      };
      require_error(errc::wrong_result, {"stream of its own"}, [&] {
        device.tune(
            job("stray", data.x.size(), in(data.x).split(), inout(data.y).split()).gpu(stray));
      });
    }
  }
  CHECK(data.untouched());
  CHECK(device.tune(data.work(), racing({"pipelined"})).best().status == status::ok);
}

// A call that waited for the kernel would never return.
FRESH_GPU_CASE("No run waits for a kernel that waits for its thread") {
  context device(isolated());
  const auto app = application::beside(device);
  app->close_gate(app->stream(application::stream_kind::non_blocking));
  for (const std::size_t items : {kib, mib, 8 * mib}) {
    transform_case data(items);
    for (word& value : data.x) value %= 200;
    data.expected = transformed(data.x);
    for (const char* text : {"pageable", "pipelined", "zero_copy", "pinned:pack=1"})
      data.require_works(device, text);
    device.run(data.work([](chunk c, const word* x, word* y) {
      static_cast<void>(c.scratch<word>(c.begin + c.size));
      kernels::transform(c, x, y);
    }));
    device.run_async(data.work(), cudaStreamPerThread);
    device.synchronize();
    CHECK(data.right());
  }
}

}  // namespace
}  // namespace xferkit::test
