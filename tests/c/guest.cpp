// The shared library inside a program that has threads and a CUDA runtime of its own.

#include <atomic>
#include <cstdlib>
#include <thread>

#include "guest/fresh_process.hpp"
#include "handles.hpp"

namespace xferkit::test {
namespace {

DEVICE_CASE("New threads share a context, and each has its own last error", "") {
  const auto device = open_context(source.on_gpu());
  check_fails(xk_synchronize(nullptr), "the context");
  std::atomic<int> right = 0;
  std::vector<std::thread> threads(3);
  for (std::thread& each : threads) {
    each = std::thread([&] {
      update_case data(50'000);
      xk_job* job = nullptr;
      const bool ran = xk_job_create(&data.parts.description, &job) == XK_OK &&
                       xk_run(device.get(), job, small_chunks) == XK_OK;
      xk_job_destroy(job);
      if (ran && data.is_right() && xk_last_error()->status == XK_OK &&
          xk_run(device.get(), nullptr, nullptr) == XK_INVALID_ARGUMENT) {
        ++right;
      }
    });
  }
  for (std::thread& each : threads) each.join();
  CHECK(right == 3);
  check_fails(XK_INVALID_ARGUMENT, "the context");
}

void clean_up_at_exit(int device) {
  static xk_context* context = nullptr;
  static void* memory = nullptr;
  std::atexit([] {
    const xk_status first = xk_free(memory);
    const xk_status again = xk_free(memory);
    xk_context_destroy(context);
    if (first != XK_OK || again != XK_INVALID_ARGUMENT) std::_Exit(1);
  });
  require_ok(xk_context_create(device, nullptr, &context));
  require_ok(xk_allocate(context, XK_PINNED, 4096, &memory));
  update_case data(50'000);
  require_ok(xk_run(context, data.parts.make().get(), small_chunks));
  CHECK(data.is_right());
}

TEST_CASE("A program may clean up the host device as it exits") {
  require_passes_in_child("host device at exit");
}
TEST_CASE("child: host device at exit", "[.]") {
  clean_up_at_exit(XK_HOST_DEVICE);
}

FRESH_GPU_CASE("A context may be the first CUDA call and end as the program exits") {
  clean_up_at_exit(XK_CURRENT_DEVICE);
}

FRESH_GPU_CASE("A reset by the program's runtime is noticed") {
  update_case data(50'000);
  const auto job = data.parts.make();
  auto device = open_context(true);
  void* memory = nullptr;
  require_ok(xk_allocate(device.get(), XK_DEVICE, 4096, &memory));
  REQUIRE(cudaDeviceReset() == cudaSuccess);
  CHECK(xk_run(device.get(), job.get(), nullptr) != XK_OK);
  require_ok(xk_free(memory));
  device = open_context(true);
  require_ok(xk_run(device.get(), job.get(), small_chunks));
  CHECK(data.is_right());
}

FRESH_GPU_CASE("A kernel's fault crosses runtimes") {
  const job_parts parts(1, {}, [](const xk_chunk* c, void*) {
    kernels::trap(c->stream);
    return 0;
  });
  check_fails(xk_run(open_context(true).get(), parts.make().get(), nullptr), "", XK_DEVICE_FAILURE);
  CHECK(xk_last_error()->sticky == 1);
  CHECK(xk_last_error()->code == cudaErrorLaunchFailure);
}

TEST_CASE("The program's streams order copies to and from its memory", "[gpu]") {
  const auto device = open_context(true);
  update_case data(4'000'000);
  const std::size_t count = data.x.size();
  cudaStream_t stream = nullptr;
  void* memory = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  REQUIRE(cudaMalloc(&memory, 2 * count * sizeof(word)) == cudaSuccess);
  word* const x = static_cast<word*>(memory);
  word* const y = x + count;

  require_ok(xk_copy_async(device.get(), words_of(data.x), xk_array(x, count, XK_UINT32), stream));
  require_ok(xk_copy_async(device.get(), words_of(data.y), xk_array(y, count, XK_UINT32), stream));
  kernels::delay(stream, 20'000);
  kernels::update({0, count, count, stream}, x, y);
  require_ok(xk_copy_async(device.get(), xk_array(y, count, XK_UINT32), words_of(data.y), stream));
  REQUIRE(cudaStreamSynchronize(stream) == cudaSuccess);
  CHECK(data.is_right());
  require_ok(xk_synchronize(device.get()));
  CHECK((cudaFree(memory) == cudaSuccess && cudaStreamDestroy(stream) == cudaSuccess));
}

TEST_CASE("A function reports its own runtime's error", "[gpu]") {
  const auto device = open_context(true);
  xk_stream own = nullptr;
  require_ok(xk_context_stream(device.get(), &own));
  job_parts parts(1, {}, [](const xk_chunk* c, void* expected) {
    if (c->stream != expected) return -1;
    static_cast<void>(cudaSetDevice(4096));
    return launch_status(c);
  });
  parts.description.user = own;
  check_fails(xk_run(device.get(), parts.make().get(), nullptr), "returned", XK_FUNCTION_FAILED);
  CHECK(xk_last_error()->code == cudaErrorInvalidDevice);
}

}  // namespace
}  // namespace xferkit::test
