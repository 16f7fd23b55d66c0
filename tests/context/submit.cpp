// context::submit

#include <cuda_runtime_api.h>

#include <chrono>
#include <future>
#include <thread>

#include "support/model_cases.hpp"

namespace xferkit::test {
namespace {

/// Holds a job's function back. It gives way after a while, so that a bug fails and does not hang.
class gate {
 public:
  void open() { promise_.set_value(); }
  void pass() const { opened_.wait_for(std::chrono::seconds(20)); }

 private:
  std::promise<void> promise_;
  std::shared_future<void> opened_ = promise_.get_future().share();
};

/// A transform that is still running when its submitter takes the next step.
any_job slow_work(transform_case& data) {
  return data.work([](chunk c, const word* x, word* y) {
    if (c.begin == 0) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    kernels::transform(c, x, y);
  });
}

DEVICE_CASE("submit returns at once and another thread calls the function", "[sanitize]") {
  context& device = source.next();
  transform_case data;
  gate start;
  std::vector<std::thread::id> callers;
  const any_job work = data.work([&](chunk c, const word* x, word* y) {
    start.pass();
    callers.push_back(std::this_thread::get_id());
    kernels::transform(c, x, y);
  });
  submission running = device.submit(work, plan(small_pipeline));
  CHECK_FALSE(running.ready());
  start.open();
  running.wait();
  CHECK(running.ready());
  CHECK(data.right());
  REQUIRE(callers.size() > 1);
  CHECK(callers == std::vector(callers.size(), callers.front()));
  CHECK(callers.front() != std::this_thread::get_id());
}

DEVICE_CASE("Submitted jobs run in order and before any later call", "") {
  context& device = source.next();
  transform_case first;
  std::vector<word> second(first.y.size());
  std::vector<word> third(first.y.size());
  const submission one = device.submit(slow_work(first));
  const submission two = device.submit(transform_job(first.y, second), plan(small_pipeline));
  device.run(transform_job(second, third));
  CHECK(one.ready());
  CHECK(two.ready());
  CHECK(same(third, transformed(transformed(first.expected))));
}

DEVICE_CASE("wait throws a submitted job's error once and later jobs still run", "") {
  context& device = source.next();
  transform_case data;
  transform_case later;
  submission refused = device.submit(with_function(
      job("short", data.x.size() + 1, in(data.x).split().named("x"), out(data.y).split()),
      kernels::transform));
  submission thrown =
      device.submit(data.work([](chunk, const word*, word*) { throw std::range_error("mine"); }));
  submission unknown = device.submit(data.work(), plan("teleport"));
  submission fine = device.submit(later.work());

  fine.wait();
  CHECK(later.right());
  require_error(errc::invalid_argument, {"'x' (in)", "wrong length"}, [&] { refused.wait(); });
  CHECK_NOTHROW(refused.wait());
  CHECK_THROWS_AS(thrown.wait(), std::range_error);
  require_error(errc::invalid_argument, {"teleport"}, [&] { unknown.wait(); });
}

DEVICE_CASE("A function that calls its own context gets an error", "") {
  context& device = source.next();
  transform_case data;
  auto work = data.work([&](chunk, const word*, word*) { device.release_memory(); }).allow_hybrid();
  for (const char* text : {small_pipeline, "hybrid:chunk=1KiB,cpu=all,threads=4"}) {
    const plan chosen = plan(text);
    require_error(errc::invalid_argument, {"its own context"}, [&] { device.run(work, chosen); });
    require_error(errc::invalid_argument, {"its own context"},
                  [&] { device.submit(work, chosen).wait(); });
  }
  data.require_works(device);
}

DEVICE_CASE("Whatever ends a submission or its context waits for the run", "") {
  transform_case data;
  std::optional<context> device = fresh_context(source);
  std::optional<submission> running = device->submit(slow_work(data));
  SECTION("destroying the submission") {
    running.reset();
  }
  SECTION("overwriting the submission") {
    *running = submission();
  }
  SECTION("destroying the context") {
    device.reset();
    CHECK(running->ready());
    running->wait();
  }
  SECTION("moving both") {
    const context moved = std::move(*device);
    submission taken = std::move(*running);
    taken.wait();
  }
  CHECK(data.right());
}

DEVICE_CASE("A submitted job is copied and lets go of its function when it ends", "") {
  context& device = source.next();
  transform_case data;
  auto start = std::make_shared<gate>();
  submission running = device.submit(data.work([start](chunk c, const word* x, word* y) {
    start->pass();
    kernels::transform(c, x, y);
  }));
  CHECK(start.use_count() > 1);
  start->open();
  running.wait();
  CHECK(start.use_count() == 1);
  CHECK(data.right());
}

TEST_CASE("A submitted job sees earlier work on the submitter's streams", "[gpu]") {
  context& device = shared_gpu();
  cudaStream_t own = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking) == cudaSuccess);
  const auto values = seeded(5003, 1);
  const guarded_array<word> origin(device, placement::device, values);
  std::vector<word> y(values.size());

  for (cudaStream_t stream : {own, cudaStreamLegacy, cudaStreamPerThread}) {
    for (const placement where : {placement::pinned, placement::device}) {
      CAPTURE(stream, where);
      const guarded_array<word> x(device, where, values);
      // Allocating would wait for the stream, and so hide a missing wait.
      device.submit(transform_job(x, y)).wait();
      chunk all = whole(values.size());
      all.stream = stream;
      kernels::delay(stream, 5000);
      kernels::transform(all, origin.data(), x.data());
      device.submit(transform_job(x, y), after{stream == own ? own : nullptr}).wait();
      CHECK(same(y, transformed(transformed(values))));
      CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
    }
  }
  CHECK(cudaStreamDestroy(own) == cudaSuccess);
}

}  // namespace
}  // namespace xferkit::test
