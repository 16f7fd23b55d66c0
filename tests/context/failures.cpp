// After any failure nothing is in flight, the error says what is left, and the context works again.

#include <atomic>
#include <chrono>
#include <thread>

#include "support/cases.hpp"

namespace xferkit::test {
namespace {

struct user_exception {
  std::size_t begin;
};

DEVICE_CASE("A function's own exception passes through", "[sanitize]") {
  context& device = source.next();
  transform_case data;
  for (const char* text : every_route) {
    for (const std::size_t fatal : {0U, 2500U, 5002U}) {
      CAPTURE(text, fatal);
      std::atomic<int> throws{0};
      std::atomic<int> calls_after{0};
      const auto work = data.work([&](chunk c, const word* x, word* y) {
        calls_after += throws;
        kernels::transform(c, x, y);
        if (fatal < c.begin || fatal >= c.begin + c.size) return;
        ++throws;
        throw user_exception{c.begin};
      });
      REQUIRE_THROWS_AS(device.run(work, plan::parse(text)), user_exception);

      data.clear();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      CHECK(data.untouched());  // No copy was still on its way.
      CHECK(throws == 1);
      CHECK(calls_after == 0);
      data.require_works(device, text);
    }
  }
}

DEVICE_CASE("A function's own exception ends tuning", "") {
  context& device = source.next();
  transform_case data;
  int calls = 0;
  const auto work = data.work([&](chunk c, const word* x, word* y) {
    if (++calls == 9) throw user_exception{c.begin};
    kernels::transform(c, x, y);
  });
  CHECK_THROWS_AS(device.tune(work), user_exception);
  CHECK(data.untouched());
  data.require_works(device);
}

TEST_CASE("A reduction's own exception passes through") {
  context device(host_device{}, isolated());
  transform_case data;
  word total = 0;
  const auto refuse = [](word /*total*/, word /*partial*/) -> word { throw user_exception{0}; };
  const auto work = job("fold", data.x.size(), in(data.x).split(), reduce(total, 0, refuse))
                        .cpu([](chunk /*c*/, const word* x, word* partial) { *partial = *x; });
  CHECK_THROWS_AS(device.run(work, plan::parse(small_pipeline)), user_exception);
  data.require_works(device, small_pipeline);
}

TEST_CASE("Any device call may fail") {
  transform_case data(3001);
  std::size_t failures = 0;
  for (const char* text : every_route) {
    for (const char* call : {"allocate_device", "allocate_pinned", "allocate_managed", "register",
                             "copy", "fill", "prefetch", "advise", "launch", "create_event",
                             "record", "wait", "query", "synchronize"}) {
      for (const std::size_t number : {1U, 2U, 3U, 5U}) {
        CAPTURE(text, call, number);
        call_log calls;
        context device(calls.device(), isolated());
        calls.restart(call, number);
        data.clear();
        try {
          device.run(data.work(), plan::parse(text));
          REQUIRE(data.right());
        } catch (const error& failure) {
          ++failures;
          CAPTURE(failure.what());
          CHECK(failure.details().job == "transform");
          CHECK(failure.details().plan == plan::parse(text).text());
          CHECK_FALSE(failure.details().sticky);
          if (contains(call, "allocate")) CHECK_FALSE(failure.details().outputs_partly_written);
          if (!failure.details().outputs_partly_written) CHECK(data.untouched());
        }
        if (calls.count(call) < number) break;
        calls.restart();
        data.require_works(device, text);
      }
    }
  }
  CHECK(failures > every_route.size());
}

TEST_CASE("When pinned memory runs out a plan that needs less runs once") {
  const auto input = seeded(4 * mib, 1);
  auto y = seeded(input.size(), 2);
  auto expected = y;
  const auto work =
      with_function(job("update", y.size(), in(input).split(), inout(y).split()), kernels::update);
  for (std::size_t number = 1;; ++number) {
    CAPTURE(number);
    call_log calls;
    context device(calls.device(), isolated());
    calls.restart("allocate_pinned", number);
    device.run(work);
    kernels::update(whole(y.size()), input.data(), expected.data());
    REQUIRE(same(y, expected));
    device.release_memory();
    CHECK(device.held(memory_kind::pinned) == 0);
    if (calls.count("allocate_pinned") < number) {
      CHECK(number > 1);
      break;
    }
  }
}

TEST_CASE("Without any pinned memory runs and tuning still work") {
  host_device settings;
  settings.on_call = [](std::string_view call) {
    const bool pins = call == "allocate_pinned" || call == "register";
    return pins ? host_device::fault::error : host_device::fault::none;
  };
  context device(settings, isolated());
  transform_case data(256 * kib);
  data.require_works(device);
  const report found = device.tune(data.work());
  CAPTURE(found);
  CHECK(found.best().status == status::ok);
  CHECK(showing(found, "pipelined").status != status::ok);
}

TEST_CASE("A sticky fault is called sticky and stays") {
  call_log calls;
  context device(calls.device(), isolated());
  transform_case data;
  calls.restart("launch", 2, host_device::fault::sticky);
  const auto run = [&] { device.run(data.work(), plan::parse(small_pipeline)); };
  CHECK(require_error(errc::device_failure, {"sticky"}, run).details().sticky);
  data.clear();
  CHECK(require_error(errc::device_failure, {"sticky"}, run).details().sticky);
  CHECK(data.untouched());
}

TEST_CASE("A sticky fault stops tuning and names the plan") {
  call_log calls;
  context device(calls.device(), isolated());
  transform_case data;
  calls.restart("launch", 12, host_device::fault::sticky);
  const error failure =
      require_error(errc::device_failure, {"sticky"}, [&] { device.tune(data.work()); });
  CHECK_FALSE(failure.details().plan.empty());
  CHECK_FALSE(failure.details().outputs_partly_written);
  CHECK(data.untouched());
}

}  // namespace
}  // namespace xferkit::test
