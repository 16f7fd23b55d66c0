// Data that stays on the device between jobs.

#include <algorithm>
#include <utility>

#include "support/model_cases.hpp"

namespace xferkit::test {
namespace {

DEVICE_CASE("A chain of jobs passes its data on without the host seeing it", "[sanitize]") {
  context& device = source.next();
  const auto x = seeded(5003, 1);
  const auto start = seeded(x.size(), 2);
  for (const char* text : every_route) {
    CAPTURE(text);
    std::vector<word> between = start;
    std::vector<word> y(x.size());
    kept<word> link = device.keep(between);
    const word* address = link.data();

    device.run(transform_job(x, link), plan(text));
    device.run(transform_job(link, y), plan(text));
    CHECK(same(y, transformed(transformed(x))));
    CHECK(same(between, start));
    link.fetch();
    CHECK(same(between, transformed(x)));

    between.assign(start.begin(), start.end());
    link.update();
    device.run(transform_job(link, y), plan(text));
    CHECK(same(y, transformed(start)));
    CHECK(link.data() == address);
  }
}

TEST_CASE("A time-step loop on kept arrays moves only its reduction") {
  call_log calls;
  context device(calls.device(), isolated());
  auto state = seeded(100000, 1);
  auto expected = state;
  kept<word> now = device.keep(state);
  kept<word> next = device.keep(state);

  for (int step = 0; step < 5; ++step) {
    word least = 0;
    calls.restart();
    device.run(
        with_function(job("step", state.size(), in(now).split(), out(next).split(),
                          reduce(least, ~word{0}, [](word a, word b) { return a < b ? a : b; })),
                      [](chunk c, const word* from, word* to, word* partial) {
                        kernels::transform(c, from, to);
                        kernels::fold(c, to, nullptr, 0, partial);
                      }));
    std::swap(now, next);
    expected = transformed(expected);
    CHECK(least == *std::min_element(expected.begin(), expected.end()));
    CHECK(calls.count("launch") == 1);
    CHECK(calls.count("copy") == 1);
    CHECK(device.held(memory_kind::device) < state.size() * sizeof(word));
    if (step > 0) CHECK(calls.count("allocate_device") + calls.count("allocate_pinned") == 0);
  }
  now.fetch();
  CHECK(same(state, expected));
}

TEST_CASE("Managed data that stays on the device is never copied or sent home") {
  call_log calls;
  context device(calls.device(), isolated());
  const auto values = seeded(5003, 1);
  const guarded_array<word> x(device, placement::managed, values);
  guarded_array<word> y(device, placement::managed, values);
  for (const char* text : {"pageable", "pinned", "zero_copy", "managed"}) {
    CAPTURE(text);
    y.assign(values);
    calls.restart();
    device.run(with_function(job("resident", x.size(), in(x).split().stays_on_device(),
                                 out(y).split().stays_on_device()),
                             kernels::transform),
               plan(text));
    CHECK(y.holds(transformed(values)));
    CHECK(calls.count("copy") == 0);
    CHECK(calls.count("prefetch") <= 2);
  }
}

DEVICE_CASE("Tuning says what keeping a moved buffer would save", "") {
  context& device = source.next();
  const auto table = seeded(8000 * kernels::table_size, 1);  // Moving it takes nearly all the time.
  const auto x = seeded(4 * kernels::table_size, 2);
  std::vector<word> y(x.size());
  const kept<const word> kept_x = device.keep(x);
  const report found =
      device.tune(with_function(job("look up", x.size(), in(table).named("table"),
                                    in(kept_x).split().named("x"), out(y).split().named("y")),
                                kernels::look_up),
                  racing({"pinned"}));

  CAPTURE(found);
  CHECK(mentions(found, "'table' (in) kept on the device"));
  CHECK_FALSE(mentions(found, "'x' (in) kept on the device"));
  CHECK(found.bytes_in == table.size() * sizeof(word));
}

TEST_CASE("A kept array counts against the device budget until it is destroyed") {
  context_options options = isolated();
  options.budgets.device = mib;
  context device(host_device{}, options);
  std::vector<char> data(700 * kib);
  kept<char> first = device.keep(data);
  require_error(errc::out_of_memory, {"device"}, [&] { static_cast<void>(device.keep(data)); });
  first = {};
  CHECK(first.size() == 0);
  CHECK(device.keep(data).size() == data.size());
}

DEVICE_CASE("A kept array may be empty and may outlive its context", "") {
  std::vector<word> nothing;
  const auto values = seeded(1000, 1);
  auto host = values;
  kept<word> survivor;
  {
    context device = fresh_context(source);
    kept<word> empty = device.keep(nothing);
    empty.update();
    empty.fetch();
    CHECK(empty.size() == 0);
    survivor = device.keep(host);
  }
  host.assign(host.size(), 0);
  survivor.fetch();
  CHECK(same(host, values));
}

}  // namespace
}  // namespace xferkit::test
