// A large job is tuned against staged reference runs, and at a pace.

#include <cuda_runtime_api.h>

#include <catch2/generators/catch_generators.hpp>
#include <chrono>
#include <thread>

#include "support/cases.hpp"

namespace xferkit::test {
namespace {

constexpr std::size_t large_items = 32 * mib / sizeof(word);

tune_options within(double seconds) {
  tune_options options;
  options.budget_seconds = seconds;
  return options;
}

DEVICE_CASE("A large job's plain copies are checked and timed, and its false split is found", "") {
  context& device = source.next();
  transform_case data(large_items);
  const auto work = data.work(kernels::reverse);
  const report found = device.tune(work);
  CAPTURE(found);
  CHECK(data.untouched());
  CHECK(showing(found, "pageable").status == status::ok);
  CHECK(found.baseline_seconds == showing(found, "pageable").median_seconds);
  CHECK(showing(found, "pipelined").status == status::wrong);
  device.run(work);
  CHECK(same(data.y, std::vector<word>(data.x.rbegin(), data.x.rend())));
}

DEVICE_CASE("A large job's unwritten element is found", "") {
  context& device = source.next();
  transform_case data(large_items);
  const auto work = data.work([](chunk c, const word* x, word* y) {
    if (c.begin + c.size == c.total) --c.size;
    kernels::transform(c, x, y);
  });
  require_error(errc::wrong_result, {"buffer 'y' (out)", std::to_string(large_items - 1)},
                [&] { device.tune(work); });
}

TEST_CASE("A large job's launch on a stream of its own is found", "[gpu]") {
  context& device = shared_gpu();
  transform_case data(large_items);
  cudaStream_t own = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking) == cudaSuccess);
  const auto work = data.work([&](chunk c, const word* x, word* y) {
    c.stream = own;
    kernels::transform(c, x, y);
  });
  require_error(errc::wrong_result, {"stream"}, [&] { device.tune(work); });
  CHECK(cudaStreamSynchronize(own) == cudaSuccess);
  CHECK(cudaStreamDestroy(own) == cudaSuccess);
}

TEST_CASE("With no time, a large job's winner is the plan that ran, and runs keep theirs") {
  transform_case data(large_items);
  context_options options = isolated();
  std::string policy = "pinned";
  SECTION("staged") {}
  SECTION("plain copies, without enough pinned memory") {
    options.budgets.pinned = GENERATE(std::size_t{1}, 64 * kib);
    policy = "pageable";
  }
  context device(host_device{}, options);
  const plan untuned = device.plan_for(data.work());
  const report found = device.tune(data.work(), within(0));
  CHECK(device.plan_for(data.work()) == untuned);
  CAPTURE(found);
  CHECK(found.best().plan.policy() == policy);
  CHECK(found.best().status == status::ok);
  CHECK(found.best().samples_seconds.size() == 1);
  CHECK(found.candidates.at(1).samples_seconds.empty());
  data.require_works(device);
}

TEST_CASE("A race that is cut short after two plans leaves the incumbent in place") {
  transform_case data(large_items);
  context_options allowing = isolated();
  allowing.allow_registration = true;
  context device(host_device{}, allowing);
  const plan incumbent = device.tune(data.work(), racing({"zero_copy:via=registered"})).best().plan;

  // The budget ends when two plans have been timed.
  tune_options options = within(2);
  int turns = 0;
  options.progress = [&](std::string_view step) {
    if (step != "whole-buffer run" && ++turns == 3)
      std::this_thread::sleep_for(std::chrono::seconds(2));
  };
  CAPTURE(device.tune(data.work(), options));
  CHECK(device.plan_for(data.work()) == incumbent);
}

}  // namespace
}  // namespace xferkit::test
