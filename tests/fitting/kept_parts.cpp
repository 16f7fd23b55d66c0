// Arrays of which a part stays on the device.

#include <numeric>

#include "fitting/common.hpp"

namespace xferkit::test {
namespace {

/// Runs by the default, by any named plan, or queued.
void run_somehow(context& device, const any_job& work, dice& luck) {
  if (luck.one_in(3)) return device.run(work);
  const plan chosen = luck.one_in(2) ? plan(every_route[luck.between(0, every_route.size() - 1)])
                                     : plan("pipelined")
                                           .with_bytes("chunk", luck.between(1, 40) * 256)
                                           .with_number("depth", luck.between(1, 5));
  CAPTURE(chosen);
  if (!luck.one_in(4)) return device.run(work, chosen);
  device.run_async(work, chosen, nullptr);
  device.synchronize();
}

template <class Body>
void for_many_seeds(devices& source, const Body& body) {
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    CAPTURE(seed);
    dice luck(seed);
    body(source.next(), luck);
  }
}

DEVICE_CASE("A kept part with halos and ghosts gives what a plain loop does", "") {
  for_many_seeds(source, [](context& device, dice& luck) {
    const reach around{luck.between(1, 70), luck.between(0, 5), luck.between(0, 5),
                       luck.between(0, 3), luck.between(0, 3)};
    const std::size_t items = luck.between(1, 3000);
    const auto words = (items + around.ghosts_before + around.ghosts_after) * around.per_item;
    guarded_array<word> x(device, luck.one_in(3) ? placement::pinned : placement::pageable,
                          seeded(words, 1), luck.between(0, 9));
    const std::size_t bytes = luck.between(0, words * 5);
    kept_part<word> part = device.keep_part(x, bytes);
    REQUIRE(part.kept_bytes() <= bytes);
    const std::vector<word> table = seeded(luck.between(1, 9000), 2);
    const kept_part<const word> unsplit = device.keep_part(table, table.size() * 2);

    std::vector<word> y(items);
    const any_job work =
        with_function(job("halo", items,
                          in(part)
                              .split(around.per_item)
                              .halo(around.before, around.after)
                              .ghosts(around.ghosts_before, around.ghosts_after),
                          in(unsplit), out(y).split()),
                      [&](chunk c, const word* from, const word* all, word* to) {
                        kernels::hash_neighbours(c, around, from, all, table.size(), to);
                      });
    for (const std::uint64_t contents : {3, 4}) {
      const std::vector<word> values = seeded(words, contents);
      x.assign(values);
      part.update();
      std::vector<word> expected(items);
      kernels::hash_neighbours(whole(items), around,
                               &values[around.ghosts_before * around.per_item], table.data(),
                               table.size(), expected.data());
      run_somehow(device, work, luck);
      REQUIRE(same(y, expected));
    }
  });
}

DEVICE_CASE("Kept parts of uneven rows are read and written", "") {
  for_many_seeds(source, [](context& device, dice& luck) {
    std::vector<word> starts{0};
    for (std::size_t rows = luck.between(1, 2000); rows != 0; --rows)
      starts.push_back(starts.back() +
                       static_cast<word>(luck.between(0, luck.one_in(200) ? 9000 : 60)));
    const std::size_t rows = starts.size() - 1;
    const std::vector<word> values = seeded(starts.back(), 1);
    std::vector<std::uint8_t> marks(values.size());
    std::vector<word> sums(rows);
    std::vector<std::uint8_t> expected_marks = marks;
    std::vector<word> expected_sums = sums;
    kernels::sum_rows(whole(rows), starts.data(), {values.data(), 0, values.size()},
                      {expected_marks.data(), 0, marks.size()}, expected_sums.data());

    const auto read = device.keep_part(values, luck.between(0, values.size() * 4));
    auto written = device.keep_part(marks, luck.between(0, marks.size()));
    run_somehow(
        device,
        with_function(job("rows", rows, in(starts).split_offsets(), in(read).split_at(starts),
                          out(written).split_at(starts), out(sums).split()),
                      kernels::sum_rows),
        luck);
    written.fetch();
    REQUIRE(same(marks, expected_marks));
    REQUIRE(same(sums, expected_sums));
  });
}

DEVICE_CASE("A written kept part stays on the device between runs, and tune leaves it alone", "") {
  for_many_seeds(source, [](context& device, dice& luck) {
    const std::vector<word> x = seeded(luck.between(1, 50'000), 1);
    std::vector<word> y = seeded(x.size(), 2);
    std::vector<word> expected = y;
    auto part = device.keep_part(y, luck.between(0, y.size() * 5));
    const auto input = device.keep_part(x, luck.between(0, x.size() * 4));
    const any_job work = with_function(
        job("update", x.size(), in(input).split(), inout(part).split()), kernels::update);
    for (int run = 0; run < 3; ++run) {
      run_somehow(device, work, luck);
      kernels::update(whole(x.size()), x.data(), expected.data());
      if (luck.one_in(20)) device.tune(work, racing({small_pipeline, "zero_copy"}));
    }
    part.fetch();
    REQUIRE(same(y, expected));
  });
}

DEVICE_CASE("keep_part fills most of the budget, and its work is spread through a run", "") {
  constexpr std::size_t budget = 8 * mib;
  context device = open_with(source, budget);
  transform_case data(budget / 4 * 5 / sizeof(word));
  const auto part = device.keep_part(data.x);
  CHECK(part.size() == data.x.size());
  CHECK(part.kept_bytes() >= budget * 7 / 10);
  CHECK(device.keep_part(data.y).kept_bytes() == 0);

  // What is kept no longer comes from the host.
  const std::vector<word> original = std::exchange(data.expected, {});
  std::fill(data.x.begin(), data.x.end(), 0);
  device.run(with_function(job("kept", data.x.size(), in(part).split(), out(data.y).split()),
                           kernels::transform));
  for (std::size_t quarter = 0; quarter < 4; ++quarter) {
    std::size_t kept = 0;
    for (std::size_t i = quarter * data.y.size() / 4; i < (quarter + 1) * data.y.size() / 4; ++i)
      kept += data.y[i] == original[i] ? 1 : 0;
    CHECK(kept * sizeof(word) >= part.kept_bytes() / 5);
    CHECK(kept * sizeof(word) <= part.kept_bytes() / 3);
  }
}

DEVICE_CASE("Tuning leaves a kept part intact, though the function overwrites its input", "") {
  context& device = source.next();
  transform_case data(40'000);
  const std::vector<word> original = data.x;
  auto part = device.keep_part(data.x, 100'000);
  const any_job scribbling =
      with_function(job("scribbles", data.x.size(), in(part).split(), out(data.y).split()),
                    [](chunk c, const word* x, word* y) {
                      kernels::transform(c, x, y);
                      kernels::update(c, y, const_cast<word*>(x));
                    });
  const report found = device.tune(scribbling, racing({small_pipeline}));
  CHECK(contains(found.notes.at(0), "writes to buffer 1"));
  part.fetch();
  CHECK(same(data.x, original));
}

TEST_CASE("After any failed copy, a job on a kept part works again") {
  call_log calls;
  context device(calls.device(), isolated());
  transform_case data(20'000);
  const auto part = device.keep_part(data.x, 50'000);
  const any_job work = with_function(
      job("kept", data.x.size(), in(part).split(), out(data.y).split()), kernels::transform);
  calls.restart();
  device.run(work, plan(small_pipeline));
  for (std::size_t number = calls.count("copy"); number != 0; --number) {
    calls.restart("copy", number);
    require_error(errc::device_failure, {"kept"}, [&] { device.run(work, plan(small_pipeline)); });
    calls.restart();
    data.clear();
    device.run(work, plan(small_pipeline));
    REQUIRE(data.right());
  }
}

TEST_CASE("What cannot work with a kept part is refused") {
  context_options options = isolated();
  options.budgets.device = 64 * kib;
  context device(host_device{}, options);
  transform_case data(100'000);
  require_error(errc::out_of_memory, {"device budget"},
                [&] { static_cast<void>(device.keep_part(data.x, 100 * kib)); });
  const auto on_device = device.keep(data.x.data(), 10);
  require_error(errc::invalid_argument, {"pageable or pinned"},
                [&] { static_cast<void>(device.keep_part(on_device)); });

  const auto part = device.keep_part(data.x);
  auto work = job("kept", data.x.size(), in(part).split(), out(data.y).split());
  work.cpu(kernels::transform).contender("mine", kernels::transform).allow_hybrid();
  require_error(errc::unsupported, {"partly kept"},
                [&] { device.run(work, plan("contender:name=mine")); });
  require_error(errc::unsupported, {"stays on the device"},
                [&] { device.run(work, plan("hybrid:cpu=all")); });
  CHECK(data.untouched());
}

}  // namespace
}  // namespace xferkit::test
