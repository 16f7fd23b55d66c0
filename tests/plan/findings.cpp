// Jobs whose declarations are false: tune must see it, and run must not forget it.

#include <xferkit/xferkit.hpp>

#include <catch2/catch_test_macros.hpp>

#include <numeric>

#include "support/cases.hpp"

namespace xferkit::test {
namespace {

/// A running sum, declared as if each item stood alone.
struct false_split {
  explicit false_split(std::size_t items) : x(seeded(items, 1)), y(items) {}

  [[nodiscard]] any_job work() {
    return job("scan", x.size(), in(x).split(), out(y).split())
        .cpu(
            [](chunk c, const word* from, word* to) { std::partial_sum(from, from + c.size, to); });
  }
  [[nodiscard]] bool right() const {
    return y.back() == std::accumulate(x.begin(), x.end(), word{0});
  }

  std::vector<word> x;
  std::vector<word> y;
};

TEST_CASE("A forgotten halo is caught even when all chunks are in flight at once") {
  context device(host_device{}, isolated());
  const auto x = seeded(4096, 1);
  std::vector<word> y(x.size());
  const auto work = job("difference", x.size(), in(x).split(), out(y).split())
                        .cpu([](chunk c, const word* from, word* to) {
                          for (std::size_t i = 0; i < c.size; ++i)
                            to[i] = from[i] - (c.begin + i == 0 ? 0 : *(from + i - 1));
                        });
  CHECK(showing(device.tune(work, racing({"pipelined:chunk=4KiB"})), "pipelined").status ==
        status::wrong);
}

TEST_CASE("Once chunks were wrong, no size and no want of memory makes run use them") {
  context_options options = isolated();
  options.budgets.device = std::size_t{40} << 20;
  options.online_tuning = true;
  context device(host_device{}, options);
  false_split small(1 << 14);
  REQUIRE(showing(device.tune(small.work(), racing({"pipelined"})), "pipelined").status ==
          status::wrong);

  false_split large(1 << 22);
  for (int run = 0; run < 3; ++run) {
    device.run(large.work());
    REQUIRE(large.right());
  }
  CHECK(!device.online_report(large.work()));
  false_split too_large(6 << 20);
  require_error(errc::out_of_memory, {"budget"}, [&] { device.run(too_large.work()); });
}

TEST_CASE("A plan is not verified by a prefix that fits in one of its chunks") {
  context_options options = isolated();
  options.budgets.host = 1 << 20;
  context device(host_device{}, options);
  false_split data(1 << 20);
  const report tuned = device.tune(data.work(), racing({"pipelined:chunk=1MiB,ramp=0"}));
  REQUIRE(tuned.items < data.x.size());
  CHECK(showing(tuned, "pipelined").status == status::unverified);
}

TEST_CASE("A job too large for one chunk tunes on constant inputs, and nothing is remembered") {
  context_options options = isolated();
  options.budgets.device = 1 << 20;
  context device(host_device{}, options);
  const std::vector<word> x(1 << 19, 7);
  std::vector<word> y(x.size());
  const auto work =
      job("copy", x.size(), in(x).split(), out(y).split())
          .cpu([](chunk c, const word* from, word* to) { std::copy_n(from, c.size, to); });
  CHECK(device.tune(work, racing({"pipelined"})).best().status == status::unverified);
  CHECK(device.tune_once(work, racing({"pipelined"})).candidates.size() > 1);
  device.run(work);
  CHECK(same(y, x));
}

TEST_CASE("A member that is written only sometimes is not padding") {
  struct record {
    double e;
    float a;
    float b;
  };
  context device(host_device{}, isolated());
  std::vector<record> y(100);
  const auto work = job("records", y.size(), out(y).split()).cpu([](chunk c, record* to) {
    for (std::size_t i = 0; i < c.size; ++i) {
      to[i].e = to[i].a = 1;
      if ((c.begin + i) % 2 == 1) to[i].b = 2;
    }
  });
  require_error(errc::wrong_result, {"element 0", "unwritten"}, [&] { device.tune(work); });
}

TEST_CASE("A sum of floats does not follow the plan of a sum of integers of the same name") {
  context device(host_device{}, isolated());
  const auto plan_of = [&](auto total) {
    using number = decltype(total);
    const std::vector<number> x(1 << 24);
    return device.plan_for(job("sum", x.size(), in(x).split(), reduce(total, 0, std::plus<>()))
                               .cpu([](chunk, const number*, number*) {}));
  };
  static_cast<void>(plan_of(word{0}));
  CHECK(plan_of(0.0F).policy() != "pipelined");
}

TEST_CASE("A large job's arena does not starve a small job's scratch memory") {
  context_options options = isolated();
  options.budgets.device = (1 << 20) + 4096;
  context device(host_device{}, options);
  word total = 0;
  const auto small = job("small", 1, reduce(total, 0, std::plus<>())).cpu([](chunk c, word* sum) {
    *sum = *c.scratch<word>(1 << 16) = 7;
  });
  false_split large(1 << 17);
  for (int round = 0; round < 2; ++round) {
    device.run(small);
    CHECK(std::exchange(total, 0) == 7);
    device.run(large.work(), plan("pageable"));
  }
}

}  // namespace
}  // namespace xferkit::test
