// Views and `copy_of` as a job's buffers, under every policy.

#include <catch2/catch_test_macros.hpp>

#include "support/model_cases.hpp"
#include "views/scattered.hpp"

namespace xferkit::test {
namespace {

constexpr std::array view_plans{"pageable",
                                "pageable:chunk=4KiB,gather=strides",
                                "pinned:block=4KiB,threads=3",
                                "pinned:via=registered",
                                "pinned:gather=kernel",
                                "zero_copy:chunk=4KiB",
                                "zero_copy:via=registered",
                                "managed",
                                "pipelined:chunk=1000B,depth=3,gather=threads",
                                "pipelined:chunk=3000B,gather=kernel",
                                "pipelined:chunk=4KiB,pack=1",
                                "pinned:cache=bypass,threads=1",
                                "mixed:chunk=4KiB"};

template <class Body>
void for_each_view(devices& source, const Body& body) {
  for (const form shape : all_forms) {
    for (const placement where : all_placements) {
      CAPTURE(shape, where);
      body(source.next(), shape, std::vector{where}, source.seed() + static_cast<unsigned>(where));
    }
  }
  INFO("a list that mixes kinds");
  using places = std::vector<placement>;
  body(source.next(), form::list, places(all_placements.begin(), all_placements.end()), 3);
  body(source.next(), form::list, places{placement::pinned, placement::device}, 4);
  body(source.next(), form::list, places{placement::pinned, placement::pageable}, 5);
}

DEVICE_CASE("Every plan gathers and scatters every view", "[sanitize]") {
  for_each_view(source, [](context& device, form shape, const auto& places, std::uint64_t seed) {
    constexpr std::size_t count = 2424;
    const scattered x(device, shape, places, count, seed);
    scattered y(device, shape, places, count, seed + 100);
    std::vector<word> transformed(count);
    std::vector<word> updated = y.values();
    kernels::transform(whole(count), x.values().data(), transformed.data());
    kernels::update(whole(count), x.values().data(), updated.data());
    const any_job writes =
        with_function(job("writes", count, in(x.elements()).split(), out(y.elements()).split()),
                      kernels::transform);
    const any_job updates =
        with_function(job("updates", count, in(x.elements()).split(), inout(y.elements()).split()),
                      kernels::update);
    for (const char* text : view_plans) {
      CAPTURE(text);
      y.restore();
      device.run(writes, plan(text));
      REQUIRE(y.holds(transformed));
      y.restore();
      device.run_async(updates, plan(text), nullptr);
      device.synchronize();
      REQUIRE(y.holds(updated));
    }
    y.restore();
    device.run(updates);
    CHECK(y.holds(updated));
    CHECK(x.holds(x.values()));
  });
}

DEVICE_CASE("A function may overwrite what it gets by copy_of", "[sanitize]") {
  for_each_view(source, [](context& device, form shape, const auto& places, std::uint64_t seed) {
    constexpr std::size_t count = 2424;
    const scattered x(device, shape, places, count, seed);
    const std::vector<word> other = seeded(count, 7);
    std::vector<word> result(count);
    const auto function = [](chunk c, const word* in_place, word* scribbled, word* y) {
      kernels::update(c, in_place, scribbled);
      kernels::transform(c, scribbled, y);
    };
    std::vector<word> expected(count);
    function(whole(count), other.data(), x.values().data(), expected.data());
    const any_job work = with_function(job("scribble", count, in(other).split(),
                                           copy_of(x.elements()).split(), out(result).split()),
                                       function);
    for (const char* text : view_plans) {
      CAPTURE(text);
      result.assign(count, 0);
      device.run(work, plan(text));
      REQUIRE(same(result, expected));
      REQUIRE(x.holds(x.values()));
    }
  });
}

DEVICE_CASE("Tuning finds every plan right on views, and leaves them as they were", "") {
  for_each_view(source, [](context& device, form shape, const auto& places, std::uint64_t seed) {
    constexpr std::size_t count = 24024;
    const scattered x(device, shape, places, count, seed);
    const scattered y(device, shape, places, count, seed + 100);
    const any_job work =
        with_function(job("tuned", count, in(x.elements()).split(), inout(y.elements()).split()),
                      kernels::update);
    tune_options options;
    options.budget_seconds = 0.1;
    const report tuned = device.tune(work, options);
    for (const candidate& each : tuned.candidates) CHECK(each.status != status::wrong);
    REQUIRE(y.holds(y.values()));
    std::vector<word> updated = y.values();
    kernels::update(whole(count), x.values().data(), updated.data());
    device.run(work);
    CHECK(y.holds(updated));
  });
}

TEST_CASE("The CPU's share and a contender get views as dense arrays") {
  for (const form shape : all_forms) {
    context device(host_device{}, isolated());
    const scattered x(device, shape, {placement::pageable}, 4824, 1);
    scattered y(device, shape, {placement::pinned}, 4824, 2);
    std::vector<word> updated = y.values();
    kernels::update(whole(4824), x.values().data(), updated.data());
    const auto work = job("shared", 4824, in(x.elements()).split(), inout(y.elements()).split())
                          .cpu(kernels::update)
                          .contender("mine", kernels::update)
                          .allow_hybrid();
    for (const char* text : {"hybrid:cpu=all,chunk=1KiB", "hybrid:cpu=1,chunk=1KiB", "contender"}) {
      CAPTURE(shape, text);
      y.restore();
      device.run(work, plan(text));
      CHECK(y.holds(updated));
    }
  }
}

TEST_CASE("A list's offsets make each array an item, and indices are read at each run") {
  context device(host_device{}, isolated());
  const std::vector<std::vector<word>> patches{{1, 2, 3}, {}, {4}, {5, 6}};
  const auto all = list(patches);
  std::vector<word> sums(8);
  std::vector<long> targets{7, 0, 2, 4};
  const auto work =
      job("sums", patches.size(), in(all).split_at(all.offsets()),
          in(all.offsets()).split_offsets(), out(rows(sums, 1, targets)).split())
          .cpu([](chunk c, ragged<const word> values, const std::size_t* offsets, word* sum) {
            for (std::size_t i = 0; i < c.size; ++i) {
              sum[i] = 0;
              for (std::size_t k = offsets[i]; k < offsets[i + 1]; ++k) sum[i] += values[k];
            }
          });
  device.run(work, plan("pipelined:chunk=8B"));
  CHECK(sums == std::vector<word>{0, 0, 4, 0, 11, 0, 0, 6});
  targets[0] = 1;
  device.run(work);
  CHECK(sums[1] == 6);
}

TEST_CASE("A view is tuned within any pinned budget") {
  for (const std::size_t pinned : {std::size_t{1}, 100 * kib}) {
    context_options options = isolated();
    options.budgets.pinned = pinned;
    context device(host_device{}, options);
    const scattered x(device, form::field, {placement::pageable}, 60000, 1);
    std::vector<word> y(60000);
    tune_options quick;
    quick.budget_seconds = 0.1;
    const report tuned = device.tune(
        job("frugal", y.size(), in(x.elements()).split(), out(y).split()).cpu(kernels::transform),
        quick);
    CHECK(tuned.best().status == status::ok);
  }
}

TEST_CASE("A copy of a region is split by rows, like the region") {
  context device(host_device{}, isolated());
  const std::vector<word> grid{1, 2, 0, 3, 4, 0};
  std::vector<word> sums(2);
  const auto work = job("rows", 2, copy_of(region(grid.data(), 2, 2, 3)).split(), out(sums).split())
                        .cpu([](chunk c, pitched<word> block, word* sum) {
                          for (std::size_t i = 0; i < c.size; ++i) {
                            word* const row = block.row(static_cast<std::ptrdiff_t>(i));
                            sum[i] = row[0] += row[1];
                          }
                        });
  for (const char* text : view_plans) {
    device.run(work, plan(text));
    CHECK(sums == std::vector<word>{3, 7});
    CHECK(grid[0] == 1);
  }
}

TEST_CASE("A halo reaches across a view's pieces") {
  context device(host_device{}, isolated());
  const scattered x(device, form::list, {placement::pageable}, 2400, 4);
  std::vector<word> sums(2398);
  device.run(job("halo", sums.size(), in(x.elements()).split().halo(1).ghosts(1), out(sums).split())
                 .cpu([](chunk c, const word* from, word* to) {
                   for (std::size_t i = 0; i < c.size; ++i) to[i] = *(from + i - 1) + from[i + 1];
                 }),
             plan("pipelined:chunk=1000B"));
  const std::vector<word> values = x.values();
  std::vector<word> expected(sums.size());
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = values[i] + values[i + 2];
  CHECK(same(sums, expected));
}

}  // namespace
}  // namespace xferkit::test
