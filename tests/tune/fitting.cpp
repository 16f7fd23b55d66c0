// `tune` works wherever `run` does, and picks only what the whole job can run.

#include <atomic>
#include <chrono>
#include <new>
#include <numeric>
#include <random>
#include <thread>

#include "context/context_state.hpp"
#include "support/cases.hpp"

namespace xferkit::test {
namespace {

context_options with_device_budget(std::size_t bytes) {
  context_options options = isolated();
  options.budgets.device = bytes;
  return options;
}

context_options with_host_budget(std::size_t bytes) {
  context_options options = isolated();
  options.budgets.host = bytes;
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

TEST_CASE("A false split is caught although chunk_items would cut every plan alike") {
  context device(host_device{}, isolated());
  transform_case data(100'000);
  const auto bounded = [&](const char* name, bool forgets_its_place) {
    return job(name, data.x.size(), in(data.x).split(), out(data.y).split())
        .chunk_items(1, 4096)
        .cpu([=](chunk c, const word* x, word* y) {
          for (std::size_t i = 0; i < c.size; ++i)
            y[i] = x[i] + static_cast<word>(forgets_its_place ? i : c.begin + i);
        });
  };
  CHECK(device.tune(bounded("right", false)).best().status == status::ok);
  require_error(errc::wrong_result, {}, [&] { device.tune(bounded("wrong", true)); });
  require_error(errc::wrong_result, {"chunk_items"}, [&] { device.run(bounded("wrong", true)); });
}

TEST_CASE("A kept part that is only read is not taken to be written") {
  context device(host_device{}, with_device_budget(2 * mib));
  const std::vector<word> rows = seeded(1000 * 1000, 1);
  std::vector<word> firsts(1000);
  const auto part = device.keep_part(rows);
  const report found =
      device.tune(job("firsts", firsts.size(), in(part).split(1000), out(firsts).split())
                      .cpu([](chunk c, const word* x, word* y) {
                        for (std::size_t i = 0; i < c.size; ++i) y[i] = x[1000 * i];
                      }));
  CAPTURE(found);
  CHECK(found.best().status == status::ok);
  CHECK_FALSE(mentions(found, "writes to"));
}

TEST_CASE("Tuning does without a copy of a kept input if the job needs that room") {
  context device(host_device{}, with_device_budget(1 * mib));
  const std::vector<word> table = seeded(96 * kib, 1);
  const auto resident = device.keep(table);
  std::vector<word> sums(1000);
  const any_job work = job("sums", sums.size(), in(resident), in(table), out(sums).split())
                           .cpu([](chunk c, const word* a, const word* b, word* y) {
                             for (std::size_t i = 0; i < c.size; ++i)
                               y[i] = a[c.begin + i] + b[c.begin + i];
                           });
  CHECK(device.tune(work).best().status == status::ok);
}

TEST_CASE("It also does if the function's scratch memory needs that room") {
  context device(host_device{}, with_device_budget(1 * mib));
  transform_case data(64 * kib);
  const auto resident = device.keep(data.x);
  const any_job work = job("spacious", data.x.size(), in(resident).split(), out(data.y).split())
                           .cpu([](chunk c, const word* x, word* y) {
                             static_cast<void>(c.scratch<char>(600 * kib));
                             kernels::transform(c, x, y);
                           });
  const report found = device.tune(work);
  CAPTURE(found);
  CHECK(mentions(found, "trusted not to write"));
  CHECK_FALSE(mentions(found, "pinned host memory"));
  device.run(work);
  CHECK(data.right());
}

TEST_CASE("The reference's pieces fit although a kept part makes some of them larger") {
  context_options options = with_device_budget(16 * mib);
  options.budgets.pinned = 1;
  context device(host_device{}, options);
  transform_case data(300'000);
  const auto part = device.keep_part(data.x, 600'000);
  const any_job work = job("striped", data.x.size(), in(part).split(), inout(data.y).split())
                           .cpu([](chunk c, const word* x, word* y) {
                             static_cast<void>(c.scratch<char>(7372 * kib + 400 * c.size));
                             kernels::transform(c, x, y);
                           });
  CHECK(device.tune(work).best().status == status::ok);
  device.run(work);
  CHECK(data.right());
}

TEST_CASE("A reference that has run is not refused on an estimate of its scratch memory") {
  context device(host_device{}, with_device_budget(1 * mib));
  transform_case data(4096);
  const any_job work = data.work([](chunk c, const word* x, word* y) {
    // The estimate allows for padding after each request.
    for (int i = 0; i < 400; ++i) static_cast<void>(c.scratch<char>(2 * kib));
    kernels::transform(c, x, y);
  });
  CHECK(device.tune(work).best().status == status::ok);
  device.run(work);
  CHECK(data.right());
}

TEST_CASE("Nor is its plan, where a halo makes the estimate doubtful") {
  context device(host_device{}, with_device_budget(256 * kib));
  transform_case data(100'062);
  const any_job work =
      job("halo", data.x.size(), in(data.x).split().halo(1000), out(data.y).split())
          .cpu([](chunk c, const word* x, word* y) {
            static_cast<void>(c.scratch<char>(512 * c.size));
            kernels::transform(c, x, y);
          });
  const plan tuned = device.tune(work).best().plan;
  CHECK(device.plan_for(work) == tuned);
  device.run(work);
  CHECK(data.right());
}

TEST_CASE("The windows of a piece that was too large leave the next one room for its scratch") {
  constexpr std::size_t slice = 256;
  constexpr std::size_t halo = 50;
  context device(host_device{}, with_device_budget(1 * mib));
  const std::vector<word> x = seeded(512 * slice, 1);
  std::vector<word> y(x.size());
  const any_job work = job("slab", 512, in(x).split(slice).halo(halo), out(y).split(slice))
                           .cpu([=](chunk c, const word* from, word* to) {
                             const std::size_t around = std::min(halo, c.begin) +
                                                        std::min(halo, c.total - c.begin - c.size);
                             static_cast<void>(c.scratch<word>(4 * slice * (c.size + around)));
                             std::copy_n(from, c.size * slice, to);
                           });
  device.tune(work);
  device.run(work);
  CHECK(same(y, x));
}

TEST_CASE("A short last piece that lacks its halo does not inflate a fixed need") {
  context device(host_device{}, with_device_budget(4 * mib));
  transform_case data(20'017);
  auto work = job("fixed", data.x.size(), in(data.x).split().halo(50), out(data.y).split());
  work.chunk_items(1000, 4000).cpu([](chunk c, const word* x, word* y) {
    static_cast<void>(c.scratch<char>(3 * mib));
    kernels::transform(c, x, y);
  });
  CHECK(device.tune(work).best().status == status::ok);
  device.run(work);
  CHECK(data.right());
}

TEST_CASE("A small kept output does not keep large items from streaming") {
  context device(host_device{}, with_device_budget(256 * kib));
  const std::vector<word> images = seeded(200 * 2048, 1);
  std::vector<word> scores(200);
  kept<word> resident = device.keep(scores);
  device.run(job("scores", scores.size(), in(images).split(2048), out(resident).split())
                 .cpu([](chunk c, const word* x, word* y) {
                   for (std::size_t i = 0; i < c.size; ++i) y[i] = x[2048 * i];
                 }));
  resident.fetch();
  for (std::size_t i = 0; i < scores.size(); ++i) REQUIRE(scores[i] == images[2048 * i]);
}

TEST_CASE("Scratch memory of a fixed size is not expected to shrink with the chunk") {
  context device(host_device{}, with_device_budget(2 * mib));
  const std::vector<word> values = seeded(64 * kib, 1);
  std::vector<word> counts(64 * kib);
  const any_job work =
      job("counts", values.size(), in(values).split(), reduce(counts, 0, std::plus<>()))
          .cpu([](chunk c, const word* x, word* partial) {
            static_cast<void>(c.scratch<char>(1536 * kib));
            for (std::size_t i = 0; i < c.size; ++i) ++partial[x[i] % (64 * kib)];
          });
  for (int run = 0; run < 3; ++run) {
    device.run(work);
    CHECK(std::accumulate(counts.begin(), counts.end(), std::size_t{0}) == values.size());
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
  context device(host_device{}, with_host_budget(1 * mib));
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

TEST_CASE("Runs follow the winner among named plans, although the baseline is their untuned one") {
  context_options options = with_host_budget(1 * mib);
  options.budgets.pinned = 1;  // Whatever the machine's rates, only plain copies are left.
  context device(host_device{}, options);
  transform_case data(1 * mib);
  const auto work = data.work([](chunk c, const word* x, word* y) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    kernels::transform(c, x, y);
  });
  const report found = device.tune(work, racing({"pageable:chunk=32KiB"}));
  CAPTURE(found);
  REQUIRE(found.untuned_seconds == found.baseline_seconds);
  CHECK(device.plan_for(work) == plan("pageable:chunk=32KiB"));
}

TEST_CASE("Runs keep their chunks if the part that was timed had room only for slower ones") {
  context device(host_device{}, with_host_budget(256 * kib));
  transform_case data(4 * mib);
  const any_job work = data.work([](chunk c, const word* x, word* y) {
    std::this_thread::sleep_for(std::chrono::milliseconds(40));
    kernels::transform(c, x, y);
  });
  const plan untuned = device.plan_for(work);
  const report found = device.tune(work);
  CAPTURE(found);
  CHECK(mentions(found, "runs keep to the plan that they had"));
  CHECK(device.plan_for(work) == untuned);
}

TEST_CASE("Where each call costs much, the untuned rival has the large chunks that runs learn") {
  context device(host_device{}, isolated());
  detail::access::state_of(device).records.time_calls();
  transform_case data(4 * mib);
  const any_job work = data.work([](chunk c, const word* x, word* y) {
    std::this_thread::sleep_for(std::chrono::milliseconds(40));
    kernels::transform(c, x, y);
  });
  const std::size_t usual = device.plan_for(work).bytes("chunk").value();
  tune_options options;
  options.budget_seconds = 60;
  const report found = device.tune(work, options);
  CAPTURE(found);
  const auto rival = std::find_if(
      found.candidates.begin(), found.candidates.end(),
      [&](const candidate& each) { return each.median_seconds == found.untuned_seconds; });
  REQUIRE(rival != found.candidates.end());
  const std::size_t learned = rival->plan.bytes("chunk").value_or(0);
  CHECK((learned == 0 || learned > usual));
}

}  // namespace
}  // namespace xferkit::test
