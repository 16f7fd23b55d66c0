// `tune` repeats the function without harm, and checks the job's declarations.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <thread>

#include "support/cases.hpp"
#include "util/statistics.hpp"

namespace xferkit::test {
namespace {

tune_options short_race() {
  return racing({"pinned", small_pipeline});
}

DEVICE_CASE("Tuning reports every policy and remembers the winner", "") {
  context& device = source.next();
  transform_case data(source.on_gpu() ? 4 * mib : 64 * kib);
  const report found = device.tune(data.work());
  CAPTURE(found);
  CHECK(data.untouched());
  require_no_pending_error(device);

  CHECK(found.job == "transform");
  CHECK(found.backend == (source.on_gpu() ? "cuda" : "host"));
  CHECK(found.memory == "pageable");
  CHECK(found.items == data.x.size());
  CHECK(found.bytes_in == data.x.size() * sizeof(word));
  CHECK(found.bytes_out == found.bytes_in);
  CHECK(found.kernel_seconds > 0);
  // No figure is bent to fit another, so a report must own up to a winner below its floor.
  CHECK(found.floor_seconds > 0);
  CHECK(mentions(found, "beats the floor") ==
        (found.best().median_seconds < 0.99 * found.floor_seconds));
  CHECK(found.baseline_seconds > 0);
  CHECK(found.tuning_seconds > found.baseline_seconds);
  CHECK_FALSE(found.digest.empty());
  CHECK_FALSE(found.verdict.empty());
  for (const char* policy : {"pageable", "pinned", "zero_copy", "managed", "pipelined"}) {
    CAPTURE(policy);
    CHECK(showing(found, policy).status == status::ok);
  }
  for (const candidate& entry : found.candidates) {
    CAPTURE(entry.plan);
    CHECK(entry.median_seconds == detail::median(entry.samples_seconds));
    CHECK(entry.samples_seconds.empty() == (entry.status == status::skipped));
    if (entry.status != status::ok) CHECK_FALSE(entry.reason.empty());
  }

  CHECK(device.plan_for(data.work()) == found.best().plan);
  data.require_works(device);

  const auto environment = describe_environment(device);
  CHECK(environment.at("backend") == found.backend);
  CHECK(environment.at("xferkit") == XFERKIT_VERSION_STRING);
}

DEVICE_CASE("Tuning leaves data in every kind of memory as it was", "") {
  const auto input = seeded(5003, 1);
  const auto start = seeded(5003, 2);
  std::string digest;
  for (const placement where : all_placements) {
    CAPTURE(where);
    context& device = source.next();
    guarded_array<word> x(device, where, input, 1);
    guarded_array<word> y(device, where, start, 3);
    guarded_array<word> z(device, where, start);
    counter sum = 42;
    std::vector<counter> histogram(kernels::bins, 42);
    const auto work = with_function(
        job("all roles", x.size(), in(x).split(), inout(y).split(), out(z).split(),
            reduce(sum, 0, std::plus<>()), reduce(histogram, 0, std::plus<>())),
        [](chunk c, const word* from, word* both, word* to, counter* total, counter* counts) {
          kernels::update(c, from, both);
          kernels::transform(c, both, to);
          kernels::tally(c, to, total, counts);
        });
    const report found = device.tune(work, racing({"zero_copy", "managed", small_pipeline}));
    CAPTURE(found);
    CHECK(x.holds(input));
    CHECK(y.holds(start));
    CHECK(z.holds(start));
    CHECK(sum == 42);
    CHECK(histogram == std::vector<counter>(kernels::bins, 42));
    for (const candidate& entry : found.candidates) {
      CHECK(entry.status != status::wrong);
      CHECK(entry.status != status::failed);
    }
    if (digest.empty()) digest = found.digest;
    CHECK(found.digest == digest);
  }
}

TEST_CASE("The kernel's time is the one that was measured, even if the winner takes less") {
  context device(host_device{}, isolated());
  transform_case data;
  const auto slow = data.work([](chunk c, const word* x, word* y) {
    if (c.size == c.total) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    kernels::transform(c, x, y);
  });
  const report found = device.tune(slow, racing({"pipelined:chunk=16KiB"}));
  CAPTURE(found);
  CHECK(found.kernel_seconds >= 0.1);
  CHECK(found.floor_seconds >= 0.1);
  CHECK(mentions(found, "the kernel took longer when it was timed alone"));
}

TEST_CASE("The digest follows the outputs") {
  context device(host_device{}, isolated());
  transform_case data;
  const std::string first = device.tune(data.work(), racing({"pageable"})).digest;
  ++data.x.back();
  CHECK(device.tune(data.work(), racing({"pageable"})).digest != first);
}

DEVICE_CASE("Tuning catches an output element that is never written", "") {
  context& device = source.next();
  transform_case data;
  data.y = data.expected;  // The right value is there already, which must not hide the gap.
  const auto work = data.work([](chunk c, const word* x, word* y) {
    if (c.begin + c.size == c.total) --c.size;
    kernels::transform(c, x, y);
  });
  require_error(errc::wrong_result, {"buffer 'y' (out)", "5002"},
                [&] { device.tune(work, short_race()); });
  CHECK(data.right());
}

DEVICE_CASE("One plan's gap is not filled by another plan's result", "") {
  context& device = source.next();
  transform_case data;
  const report found = device.tune(data.work([](chunk c, const word* x, word* y) {
    if (c.begin > 0 && c.size > 1) --c.size;
    kernels::transform(c, x, y);
  }),
                                   short_race());
  CAPTURE(found);
  CHECK(showing(found, "pipelined").status == status::wrong);
  CHECK(showing(found, "pinned").status == status::ok);
}

DEVICE_CASE("A false split declaration cannot win", "") {
  context& device = source.next();
  transform_case data;
  const auto work = data.work(kernels::reverse);
  const report found = device.tune(work, short_race());
  CAPTURE(found);
  CHECK(showing(found, "pipelined").status == status::wrong);
  CHECK(contains(showing(found, "pipelined").reason, "'y'"));
  CHECK(mentions(found, "always runs in one piece"));
  CHECK(found.best().status == status::ok);
  device.run(work);
  CHECK(same(data.y, std::vector<word>(data.x.rbegin(), data.x.rend())));
}

TEST_CASE("A function that reads what it was not given is refused") {
  context device(host_device{}, isolated());
  transform_case data;
  const std::size_t inner = data.x.size() - 2;
  const auto ghosts =
      job("ghosts", inner, in(data.x).split().ghosts(1), out(data.y).split().ghosts(1))
          .cpu([](chunk c, const word* x, word* y) {
            for (std::size_t i = 0; i < c.size; ++i) y[i] = *(x + i - 1) + x[i + 1];
          });
  require_error(errc::wrong_result, {"holds no data", "halo"}, [&] { device.tune(ghosts); });

  const auto adding = job("adding", data.x.size(), in(data.x).split(), out(data.y).split())
                          .cpu([](chunk c, const word* x, word* y) {
                            for (std::size_t i = 0; i < c.size; ++i) y[i] += x[i] | 1;
                          });
  require_error(errc::wrong_result, {"holds no data", "inout"}, [&] { device.tune(adding); });
  CHECK(data.untouched());
}

DEVICE_CASE("A kernel that differs from itself is reported and runs whole", "") {
  context& device = source.next();
  transform_case data;
  std::size_t calls = 0;
  const report found = device.tune(data.work([&](chunk c, const word* x, word* y) {
    c.begin += ++calls;
    kernels::transform(c, x, y);
  }),
                                   short_race());
  CAPTURE(found);
  CHECK(showing(found, "pipelined").status == status::unverified);
  CHECK(found.best().plan.policy() != "pipelined");
  CHECK(mentions(found, "differ"));
}

DEVICE_CASE("Constant inputs prove nothing about chunks", "") {
  context& device = source.next();
  transform_case data;
  data.x.assign(data.x.size(), 7);
  const auto work = data.work(kernels::reverse).tag("constant");  // Other cases disprove its split.
  const report found = device.tune(work, short_race());
  CAPTURE(found);
  CHECK(showing(found, "pipelined").status == status::unverified);
  CHECK(contains(showing(found, "pipelined").reason, "constant"));
  CHECK(found.best().plan.policy() != "pipelined");
  CHECK(device.plan_for(work) != plan::parse(small_pipeline));
}

TEST_CASE("A floating-point reduction is chunked only with a tolerance") {
  context device(host_device{}, isolated());
  const auto x = seeded<float>(20011, 1);
  float sum = 0;
  const auto tune_with = [&](const buffer<float*>& total) {
    const auto add = [](chunk c, const float* part, float* partial) {
      for (std::size_t i = 0; i < c.size; ++i) *partial += part[i];
    };
    return device.tune(job("sum", x.size(), in(x).split(), total).cpu(add), short_race());
  };
  const auto total = xferkit::reduce(sum, 0.0F, std::plus<>());

  const candidate exact = showing(tune_with(total), "pipelined");
  CHECK(exact.status == status::skipped);
  CHECK(contains(exact.reason, "tolerance"));
  CHECK(showing(tune_with(total.tolerance(1e-3)), "pipelined").status == status::ok);
  CHECK(showing(tune_with(total.tolerance(1e-12)), "pipelined").status == status::wrong);
}

TEST_CASE("Within a tolerance NaN equals NaN and nothing else") {
  context device(host_device{}, isolated());
  const auto x = seeded<float>(5003, 1);
  std::vector<float> y(x.size());
  const auto pipeline_status = [&](float in_whole, float in_chunks) {
    const auto copy = [=](chunk c, const float* from, float* to) {
      std::copy_n(from, c.size, to);
      if (c.begin == 0) to[0] = c.size == c.total ? in_whole : in_chunks;
    };
    const auto work = job("nan", x.size(), in(x).split(), out(y).split().tolerance(0.1, 0.5));
    return showing(device.tune(job(work).cpu(copy), short_race()), "pipelined").status;
  };
  CHECK(pipeline_status(NAN, -NAN) == status::ok);
  CHECK(pipeline_status(INFINITY, INFINITY) == status::ok);
  CHECK(pipeline_status(10, 11.4F) == status::ok);
  CHECK(pipeline_status(10, 11.6F) == status::wrong);
  CHECK(pipeline_status(1, NAN) == status::wrong);
  CHECK(pipeline_status(NAN, 1) == status::wrong);
  CHECK(pipeline_status(INFINITY, 1) == status::wrong);
}

TEST_CASE("Padding in a struct need not be written") {
  struct padded {
    char kind;
    double value;
  };
  context device(host_device{}, isolated());
  const auto x = seeded(3001, 1);
  std::vector<padded> y(x.size());
  const auto fill = [](chunk c, const word* from, padded* to) {
    for (std::size_t i = 0; i < c.size; ++i) {
      to[i].kind = 'k';
      to[i].value = from[i];
    }
  };
  const report found =
      device.tune(job("padded", x.size(), in(x).split(), out(y).split()).cpu(fill), short_race());
  CAPTURE(found);
  CHECK(showing(found, "pipelined").status == status::ok);
}

TEST_CASE("Effects outside the buffers are reset between trials") {
  context device(host_device{}, isolated());
  transform_case data;
  word state = 0;
  auto work =
      data.work([&](chunk c, const word* x, word* y) { kernels::running_hash(c, x, y, &state); });
  const report found = device.tune(work.reset([&] { state = 0; }), short_race());
  CHECK(showing(found, "pipelined").status == status::ok);
  CHECK(state == 0);
}

TEST_CASE("Tuning an empty job calls nothing") {
  context device(host_device{}, isolated());
  transform_case data(0);
  bool called = false;
  const auto work = data.work([&](auto...) { called = true; });
  device.run(work, device.tune(work).best().plan);
  CHECK_FALSE(called);
}

}  // namespace
}  // namespace xferkit::test
