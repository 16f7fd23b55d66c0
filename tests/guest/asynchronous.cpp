// `run_async`, `copy_async` and `synchronize`.

#include <cuda_runtime_api.h>

#include <future>

#include "guest/fresh_process.hpp"
#include "support/model_cases.hpp"

namespace xferkit::test {
namespace {

using stream_kind = application::stream_kind;

DEVICE_CASE("An asynchronous call touches host memory only in its stream's order", "") {
  for (const stream_kind kind : all_stream_kinds) {
    for (const char* text : every_route) {
      CAPTURE(kind, text);
      context& device = source.next();
      transform_case data(20011);
      std::vector<word> input(data.x.size());
      std::vector<word> result(data.x.size());
      kept<word> on_device = device.keep(input);
      const auto app = application::beside(device);
      stream_t stream = app->stream(kind);
      app->close_gate(stream);
      device.run_async(transform_job(input, data.y), plan(text), stream);
      device.copy_async(data.y, on_device, stream);
      device.copy_async(on_device, result, stream);
      CHECK(data.untouched());
      input = data.x;
      app->open_gates();
      app->wait_for(stream);
      CHECK(same(result, data.expected));
      device.synchronize();
    }
  }
}

DEVICE_CASE("Reductions and filters are ordered by their stream too", "") {
  context& device = source.next();
  const std::vector<word> values = seeded(30011, 1);
  std::vector<word> x(values.size());
  linear_map expected;
  kernels::compose(whole(values.size()), values.data(), &expected);
  const auto app = application::beside(device);
  stream_t stream = app->stream(stream_kind::non_blocking);
  device.copy_async(values, x, stream);
  std::array<linear_map, 3> totals;
  for (linear_map& total : totals) {
    const auto then = [](const linear_map& a, const linear_map& b) { return a.then(b); };
    device.run_async(with_function(job("compose", x.size(), in(x).split(),
                                       xferkit::reduce(total, linear_map{}, then)),
                                   kernels::compose),
                     plan(small_pipeline), stream);
  }
  std::vector<word> results(3 * x.size());
  std::size_t count = 0;
  device.run_async(expand_job(x, 5, 3, append(results, count).at_most(3)), stream);
  app->wait_for(stream);
  for (const linear_map& total : totals)
    CHECK((total.scale == expected.scale && total.shift == expected.shift));
  results.resize(count);
  CHECK(same(results, expanded(values, 5, 3)));
  device.synchronize();
}

DEVICE_CASE("A stalled stream holds up no copy on another", "") {
  context device = fresh_context(source);
  const std::vector<word> x = seeded(mib / 4, 1);
  std::vector<word> y(x.size());
  kept<word> first = device.keep(y);
  kept<word> second = device.keep(y);
  const auto app = application::beside(device);
  stream_t stalled = app->stream(stream_kind::non_blocking);
  stream_t free = app->stream(stream_kind::non_blocking);
  app->close_gate(stalled);
  device.copy_async(x, first, stalled);
  auto waiter = std::async(std::launch::async, [&] { device.synchronize(); });
  device.copy_async(x, second, free);
  device.copy_async(second, y, free);
  app->wait_for(free);
  CHECK(same(y, x));
  app->open_gates();
  waiter.get();
}

DEVICE_CASE("Many calls in flight stay within the budgets", "") {
  budgets limits;
  limits.pinned = 512 * kib;
  limits.device = 256 * kib;
  context device = fresh_context(source, limits);
  std::vector<transform_case> frames(300, transform_case(5000));
  const auto app = application::beside(device);
  std::vector<stream_t> streams(12);
  for (stream_t& each : streams) each = app->stream(stream_kind::non_blocking);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    device.run_async(frames[i].work(), streams[i % streams.size()]);
    REQUIRE(device.held(memory_kind::pinned) <= limits.pinned);
    REQUIRE(device.held(memory_kind::device) <= limits.device);
  }
  device.synchronize();
  for (const transform_case& each : frames) CHECK(each.right());
}

DEVICE_CASE("Without pinned memory the calls wait and are still right", "") {
  budgets limits;
  limits.pinned = 1;
  context device = fresh_context(source, limits);
  transform_case data;
  kept<word> on_device = device.keep(data.y);
  device.copy_async(data.x, on_device, nullptr);
  device.run_async(transform_job(on_device, data.y), nullptr);
  device.synchronize();
  CHECK(data.right());
}

DEVICE_CASE("A failure reaches the caller once and leaves no stream waiting", "") {
  context device = fresh_context(source);
  transform_case failing;
  transform_case before;
  transform_case later;
  word total = 0;
  const auto app = application::beside(device);
  stream_t stream = app->stream(stream_kind::blocking);
  const any_job in_function = failing.work([](chunk c, const word* x, word* y) {
    if (c.begin != 0) throw std::domain_error("the second chunk");
    kernels::transform(c, x, y);
  });
  const any_job in_reduction = with_function(
      job("total", failing.x.size(), in(failing.x).split(),
          xferkit::reduce(total, 0U,
                          [](word, word) -> word { throw std::domain_error("combining"); })),
      [](chunk, const word*, word*) {});
  for (const any_job& work : {in_function, in_reduction}) {
    before.clear();
    later.clear();
    int failures = 0;
    const auto count_failure = [&](const std::function<void()>& call) {
      try {
        call();
      } catch (const std::domain_error&) {
        ++failures;
      }
    };
    device.run_async(before.work(), stream);
    count_failure([&] { device.run_async(work, plan(small_pipeline), stream); });
    device.run_async(later.work(), stream);
    app->wait_for(stream);
    count_failure([&] { device.synchronize(); });
    device.synchronize();
    CHECK(failures == 1);
    CHECK(before.right());
    CHECK(later.right());
  }
}

DEVICE_CASE("The end of a context or of kept memory waits for the calls that use it", "") {
  transform_case data(100'003);
  auto alive = std::make_shared<int>();
  {
    context device = fresh_context(source);
    device.run_async(transform_job(device.keep(data.x), data.y), cudaStreamPerThread);
    CHECK(data.right());
    data.clear();
    device.run_async(
        data.work([alive](chunk c, const word* x, word* y) { kernels::transform(c, x, y); }),
        nullptr);
  }
  CHECK(data.right());
  CHECK(alive.use_count() == 1);
}

FRESH_GPU_CASE_ON_ANY_QUEUES(
    "Calls that wait for the whole card do not deadlock asynchronous work") {
  context device(isolated());
  transform_case data(24 * mib);
  const auto app = application::beside(device);
  word* unused = nullptr;
  REQUIRE(cudaMalloc(reinterpret_cast<void**>(&unused), 2 * sizeof(word)) == cudaSuccess);
  const std::vector<std::function<void()>> waiting_calls{
      [&] {
        kernels::reverse({0, 1, 1, cudaStreamPerThread}, unused, unused + 1);
      },  // Its first launch.
      [] { cudaDeviceSynchronize(); }, [&] { cudaFree(unused); }, [&] { device.release_memory(); }};
  for (std::size_t i = 0; i < waiting_calls.size(); ++i) {
    data.clear();
    stream_t stream = app->stream(all_stream_kinds[i]);
    kernels::delay(stream, 5000);
    device.run_async(data.work(), stream);
    waiting_calls[i]();
    app->wait_for(stream);
    CHECK(data.right());
  }
  device.synchronize();
}

FRESH_GPU_CASE("A kernel's fault in an asynchronous run comes from synchronize") {
  context device(isolated());
  transform_case data(4 * mib);
  const auto work = data.work([](chunk c, const word* x, word* y) {
    kernels::transform(c, x, y);
    if (c.begin + c.size != c.total) return;
    kernels::delay(c.stream, 50'000);
    kernels::trap(c.stream);
  });
  require_error(errc::device_failure, {"sticky", "transform"}, [&] {
    device.run_async(work, nullptr);
    device.synchronize();
  });
}

DEVICE_CASE("Calls on many streams leave room for their scratch memory", "") {
  const std::vector<word> x(std::size_t{1} << 21, 1);
  for (const bool named : {false, true}) {
    budgets limits;
    limits.device = std::size_t{32} << 20;
    context device = fresh_context(source, limits);
    const auto app = application::beside(device);
    std::vector<std::vector<word>> results(6, x);
    std::atomic<std::size_t> items{0};
    const auto function = [&](chunk c, const word*, word*) {
      if (c.scratch<word>(4 * c.size) != nullptr) items += c.size;
    };
    for (std::vector<word>& y : results) {
      const auto work =
          job("roomy", x.size(), in(x).split(), out(y).split()).gpu(function).cpu(function);
      stream_t stream = app->stream(stream_kind::non_blocking);
      named ? device.run_async(work, device.plan_for(work), stream)
            : device.run_async(work, stream);
    }
    device.synchronize();
    CHECK(items == results.size() * x.size());
  }
}

TEST_CASE("A late error names its job, and a queued job may own its context") {
  auto owner = std::make_shared<context>(host_device{});
  context& device = *owner;
  const std::vector<word> x(100);
  device.run_async(job("greedy", x.size(), in(x)).cpu([owner](chunk c, const word*) {
    static_cast<void>(c.scratch<word>(std::size_t{1} << 50));
  }),
                   nullptr);
  owner.reset();
  try {
    device.synchronize();
    FAIL("nothing was thrown");
  } catch (const error& failure) {
    CHECK(failure.details().job == "greedy");
    CHECK(failure.details().outputs_partly_written);
  }
}

}  // namespace
}  // namespace xferkit::test
