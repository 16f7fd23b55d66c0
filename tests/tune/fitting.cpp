// `tune` works wherever `run` does, and picks only what the whole job can run.

#include <atomic>
#include <chrono>
#include <new>
#include <random>
#include <thread>

#include "support/cases.hpp"

namespace xferkit::test {
namespace {

context_options with_device_budget(std::size_t bytes) {
  context_options options = isolated();
  options.budgets.device = bytes;
  return options;
}

TEST_CASE("A job that fits only in chunks is tuned on all its items, and then runs") {
  for (unsigned seed = 0; seed < 8; ++seed) {
    std::mt19937 random(seed);
    const std::size_t halo = random() % 2 == 0 ? 0 : random() % 500;
    const std::size_t scratch_per_item = random() % 12;
    const std::size_t budget = 128 * kib + random() % (256 * kib);
    CAPTURE(seed, halo, scratch_per_item, budget);
    context device(host_device{}, with_device_budget(budget));
    transform_case data(50'000);
    const any_job work = with_function(
        job("roomy", data.x.size(), in(data.x).split().halo(halo), out(data.y).split()),
        [=](chunk c, const word* x, word* y) {
          static_cast<void>(c.scratch<word>(scratch_per_item * (c.size + 2 * halo)));
          kernels::transform(c, x, y);
        });
    const report found = device.tune(work);
    CAPTURE(found);
    CHECK(found.items == data.x.size());
    CHECK(mentions(found, "cannot run in one piece"));
    device.run(work);
    CHECK(data.right());
  }
}

DEVICE_CASE("A function that lacks memory of its own for large chunks is tuned in smaller", "") {
  context& device = source.next();
  transform_case data(512 * kib);
  const auto work = data.work([](chunk c, const word* x, word* y) {
                          if (c.size > 200'000) throw std::bad_alloc();
                          kernels::transform(c, x, y);
                        })
                        .tag("hungry");
  const report found = device.tune(work);
  CAPTURE(found);
  CHECK(found.best().status == status::ok);
  CHECK(showing(found, "pinned").status == status::skipped);
  CHECK(contains(showing(found, "pinned").reason, "bad_alloc"));
  device.run(work);
  CHECK(data.right());
}

TEST_CASE("A failure that smaller pieces do not cure comes through") {
  context device(host_device{}, isolated());
  transform_case data(512 * kib);
  CHECK_THROWS_AS(device.tune(data.work([](chunk c, const word*, word*) {
    if (c.begin + c.size == c.total) throw std::domain_error("a bad last item");
  })),
                  std::domain_error);
}

TEST_CASE("A reference in pieces still shows a missing halo and an overwritten input") {
  context device(host_device{}, with_device_budget(256 * kib));
  transform_case data(64 * kib);
  const auto differences = data.work([](chunk c, const word* x, word* y) {
    for (std::size_t i = 0; i < c.size; ++i) y[i] = x[i] - (i == 0 ? 0 : x[i - 1]);
  });
  require_error(errc::wrong_result, {"buffer 'y'"},
                [&] { device.tune(differences, racing({small_pipeline})); });

  const auto clearing = data.work([](chunk c, const word* x, word* y) {
                              kernels::transform(c, x, y);
                              std::fill_n(const_cast<word*>(x), c.size, 0);
                            })
                            .tag("clearing");
  CHECK(mentions(device.tune(clearing, racing({small_pipeline})), "writes to buffer 1"));
}

TEST_CASE("A plan cannot win with a larger chunk than the part of the job that was tried") {
  context_options options = isolated();
  options.budgets.host = 1 * mib;
  context device(host_device{}, options);
  transform_case data(1 * mib);
  const auto work = data.work([](chunk c, const word* x, word* y) {
    if (c.size > 512 * kib) throw std::bad_alloc();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));  // So one chunk is fastest.
    kernels::transform(c, x, y);
  });
  const report found = device.tune(work, racing({"pinned", "pipelined:chunk=32KiB"}));
  CAPTURE(found);
  CHECK(found.items < data.x.size());
  CHECK(found.best().plan.policy() == "pipelined");
  CHECK(contains(showing(found, "pinned").reason, "larger chunk than was tried"));
  device.run(work);
  CHECK(data.right());
}

TEST_CASE("Large chunks are tried where each call costs much") {
  context device(host_device{}, isolated());
  transform_case data(2 * mib);
  const report found = device.tune(data.work([](chunk c, const word* x, word* y) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    kernels::transform(c, x, y);
  }));
  CAPTURE(found);
  CHECK(std::any_of(found.candidates.begin(), found.candidates.end(), [](const candidate& each) {
    return each.plan.policy() == "pipelined" && each.plan.bytes("chunk") >= 2 * mib &&
           !each.samples_seconds.empty();
  }));
}

}  // namespace
}  // namespace xferkit::test
