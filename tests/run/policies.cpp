// What is particular to mixed, hybrid and contender. Their results are among the properties.

#include <algorithm>
#include <atomic>

#include "support/model_cases.hpp"

namespace xferkit::test {
namespace {

DEVICE_CASE("A mixed plan maps just the buffers that it names", "[sanitize]") {
  context& device = source.next();
  const auto values = seeded(5003, 1);
  const guarded_array<word> x(device, placement::pinned, values);
  guarded_array<word> y(device, placement::pinned, values);
  for (const bool map_input : {false, true}) {
    std::pair<bool, bool> in_place;
    y.assign(values);
    device.run(with_function(job("mixed", x.size(), in(x).split(), out(y).split()),
                             [&](chunk c, const word* from, word* to) {
                               in_place = {from == x.data(), to == y.data()};
                               kernels::transform(c, from, to);
                             }),
               plan("mixed").with("routes", map_input ? "map/copy" : "copy/map"));
    CHECK(in_place.first == map_input);
    CHECK(in_place.second == !map_input);
    CHECK(y.holds(transformed(values)));
  }
}

TEST_CASE("Mixed routes are searched buffer by buffer") {
  context device(host_device{}, isolated());
  const auto x = seeded(256, 1);
  std::vector<word> y(x.size());
  const auto input = in(x).split();
  const report found =
      device.tune(job("many", x.size(), input, input, input, input, input, input, input, input,
                      input, out(y).split())
                      .cpu([](chunk c, const word* first, const word*, const word*, const word*,
                              const word*, const word*, const word*, const word*, const word*,
                              word* to) { kernels::transform(c, first, to); }));
  const auto mixed =
      std::count_if(found.candidates.begin(), found.candidates.end(),
                    [](const auto& raced) { return raced.plan.policy() == "mixed"; });
  CHECK(mixed >= 1);
  CHECK(mixed <= 40);  // Of 1022.
}

DEVICE_CASE("A hybrid plan gives each item to the CPU or the device once", "") {
  context& device = source.next();
  transform_case data;
  for (const char* share : {"1", "all"}) {
    CAPTURE(share);
    std::atomic<std::size_t> items{0};
    std::atomic<std::size_t> in_place{0};
    data.clear();
    auto work = data.work([&](chunk c, const word* x, word* y) {
      items += c.size;
      if (c.stream == nullptr && x == &data.x[c.begin]) in_place += c.size;
      kernels::transform(c, x, y);
    });
    device.run(work.allow_hybrid(), plan("hybrid:chunk=1KiB").with("cpu", share));
    CHECK(data.right());
    CHECK(items == data.x.size());
    if (std::string_view(share) == "all") CHECK(in_place == data.x.size());
  }
}

TEST_CASE("A hybrid plan needs the job's consent and data on the host") {
  context device(host_device{}, isolated());
  transform_case data;
  require_error(errc::unsupported, {"allow_hybrid"},
                [&] { device.run(data.work(), plan("hybrid")); });
  const kept<word> x = device.keep(data.x);
  const auto work =
      with_function(job("kept", x.size(), in(x).split().named("x"), out(data.y).split()),
                    kernels::transform)
          .allow_hybrid();
  require_error(errc::unsupported, {"'x' (in)", "on the device"},
                [&] { device.run(work, plan("hybrid")); });
  CHECK(data.untouched());
}

DEVICE_CASE("Contenders race and one with wrong results cannot win", "") {
  context& device = source.next();
  transform_case data;
  std::vector<chunk> calls;
  const word* seen = nullptr;
  int calls_on_moved_input = 0;
  auto work = data.work(kernels::transform);
  work.contender("right", [&](chunk c, const word* x, word* y) {
    calls.push_back(c);
    seen = x;
    if (x != data.x.data()) ++calls_on_moved_input;
    kernels::transform(whole(c.size), x, y);
  });
  work.contender("idle", [](chunk, const word*, word*) {});

  const report found = device.tune(work, racing({"contender:name=right", "contender:name=idle"}));
  CHECK(data.untouched());
  CHECK(calls_on_moved_input == 1);  // Its first call shows on a copy that it only reads.
  REQUIRE(found.candidates.size() == 3);
  for (const candidate& raced : found.candidates) {
    CAPTURE(raced.plan, raced.reason);
    CHECK(raced.status == (raced.plan.setting("name") == "idle" ? status::wrong : status::ok));
  }
  CHECK(found.best().plan.setting("name") != "idle");

  calls.clear();
  device.run(work, plan("contender:name=right"));
  CHECK(data.right());
  CHECK(seen == data.x.data());
  REQUIRE(calls.size() == 1);
  CHECK(calls.front().size == data.x.size());
  require_error(errc::invalid_argument, {"absent"},
                [&] { device.run(work, plan("contender:name=absent")); });
}

}  // namespace
}  // namespace xferkit::test
