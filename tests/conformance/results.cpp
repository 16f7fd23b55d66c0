// Every plan gives the results of a plain loop, and writes nothing else.

#include <chrono>
#include <functional>
#include <set>
#include <thread>

#include "conformance/suite.hpp"
#include "support/errors.hpp"

namespace xferkit::test {
namespace {

void check_in_and_out(const setting& at, const std::vector<entry>& plans) {
  // Two inputs in turn, so that what the last plan left in the library's memory is never right.
  const std::array inputs{seeded(at.items, 1), seeded(at.items, 2)};
  const std::array expected{transformed(inputs[0]), transformed(inputs[1])};
  auto x = at.array(inputs[0]);
  auto y = at.array(seeded(at.items, 3));
  std::size_t turn = 0;
  const auto check = [&](const entry& chosen) {
    turn = 1 - turn;
    x.assign(inputs.at(turn));
    at.run(transform_job(x, y), chosen);
    REQUIRE(y.holds(expected.at(turn)));
    REQUIRE(x.holds(inputs.at(turn)));
  };
  for_each_plan(check, plans);
}

void check_inout(const setting& at, const std::vector<entry>& plans) {
  const auto input = seeded(at.items, 1);
  auto expected = seeded(at.items, 2);
  auto x = at.array(input);
  auto y = at.array(expected);
  const auto work =
      with_function(job("update", at.items, in(x).split(), inout(y).split()), kernels::update);
  const auto check = [&](const entry& chosen) {
    kernels::update(whole(at.items), input.data(), expected.data());
    at.run(work, chosen);
    REQUIRE(y.holds(expected));
  };
  for_each_plan(check, plans);
  REQUIRE(x.holds(input));
}

DEVICE_CASE("Split inputs and outputs arrive at every size", "") {
  for_each_setting(source, awkward_sizes(),
                   [](const setting& at) { check_in_and_out(at, small_plans()); });
}

DEVICE_CASE("A split inout is updated exactly once at every size", "") {
  for_each_setting(source, awkward_sizes(),
                   [](const setting& at) { check_inout(at, small_plans()); });
}

DEVICE_CASE("A chunk smaller than an item is rounded up", "") {
  for_each_setting(source, {1, 131}, [](const setting& at) {
    check_inout(at, {{"pipelined:chunk=1B", needs::splitting},
                     {"zero_copy:chunk=1B", needs::splitting},
                     {"pageable:chunk=1B", needs::splitting}});
  });
}

DEVICE_CASE("Large jobs arrive through many blocks and threads", "") {
  for_each_setting(source, {source.on_gpu() ? 10'000'019U : 300'007U}, [](const setting& at) {
    check_in_and_out(at, large_plans());
    check_inout(at, large_plans());
  });
}

DEVICE_CASE("Items may have several elements of any width", "[sanitize]") {
  for_each_setting(source, {1, 1367}, [](const setting& at) {
    auto x = at.array(seeded<std::uint8_t>(3 * at.items, 0));
    std::vector<double> expected_y(at.items);
    std::vector<std::uint16_t> expected_z(5 * at.items);
    auto y = at.array(expected_y);
    auto z = at.array(expected_z);
    const auto work = with_function(
        job("widen", at.items, in(x).split(3), out(y).split(), out(z).split(5)), kernels::widen);
    std::uint64_t seed = 0;
    for_each_plan([&](const entry& chosen) {
      const auto input = seeded<std::uint8_t>(x.size(), ++seed);
      x.assign(input);
      kernels::widen(whole(at.items), input.data(), expected_y.data(), expected_z.data());
      at.run(work, chosen);
      REQUIRE(y.holds(expected_y));
      REQUIRE(z.holds(expected_z));
    });
  });
}

DEVICE_CASE("Every chunk sees all of a whole input", "") {
  for_each_setting(source, few_sizes(), [](const setting& at) {
    const auto input = seeded(at.items, 1);
    std::vector<word> expected(at.items);
    auto table = at.array(std::vector<word>(kernels::table_size));
    auto x = at.array(input);
    auto y = at.array(expected);
    const auto work = with_function(
        job("look_up", at.items, in(table), in(x).split(), out(y).split()), kernels::look_up);
    std::uint64_t seed = 1;
    for_each_plan([&](const entry& chosen) {
      const auto rows = seeded(table.size(), ++seed);
      table.assign(rows);
      kernels::look_up(whole(at.items), rows.data(), input.data(), expected.data());
      at.run(work, chosen);
      REQUIRE(y.holds(expected));
      REQUIRE(table.holds(rows));
    });
  });
}

DEVICE_CASE("Whole written buffers run as one chunk or are refused", "") {
  for_each_setting(source, {1025, 5003}, [](const setting& at) {
    std::vector<word> expected(at.items);
    auto x = at.array(expected);
    auto y = at.array(expected);
    const auto reversing = with_function(job("reverse", at.items, in(x), out(y)), kernels::reverse);
    const auto updating = with_function(job("update", at.items, in(x), inout(y)), kernels::update);
    std::uint64_t seed = 0;
    for_each_plan([&](const entry& chosen) {
      const auto input = seeded(at.items, ++seed);
      x.assign(input);
      if (chosen.needs == needs::splitting) {
        require_error(errc::unsupported, {},
                      [&] { at.device.run(reversing, plan::parse(chosen.text)); });
      } else {
        expected.assign(input.rbegin(), input.rend());
        kernels::update(whole(at.items), input.data(), expected.data());
        at.run(reversing, chosen);
        at.run(updating, chosen);
      }
      REQUIRE(y.holds(expected));
    });
  });
}

DEVICE_CASE("Buffers of one job may live in different kinds of memory", "") {
  for_each_setting(source, {3001}, [](const setting& at) {
    const auto input = seeded(at.items, 1);
    auto x = at.array(input);
    for (const placement other : all_placements) {
      if (other == at.where) continue;
      CAPTURE(other);
      auto expected = seeded(at.items, 2);
      guarded_array<word> y(at.device, other, expected, 3);
      const auto work =
          with_function(job("update", at.items, in(x).split(), inout(y).split()), kernels::update);
      for_each_plan([&](const entry& chosen) {
        kernels::update(whole(at.items), input.data(), expected.data());
        at.run(work, chosen);
        REQUIRE(y.holds(expected));
      });
    }
  });
}

DEVICE_CASE("Empty buffers may stand beside full ones", "") {
  for_each_setting(source, {2051}, [](const setting& at) {
    std::vector<word> nothing;
    const auto input = seeded(at.items, 1);
    auto x = at.array(input);
    auto y = at.array(input);
    const auto work =
        with_function(job("sparse", at.items, in(nothing), in(x).split(), out(y).split()),
                      [](chunk c, const word* /*none*/, const word* from, word* to) {
                        kernels::transform(c, from, to);
                      });
    for_each_plan([&](const entry& chosen) {
      y.assign(input);
      at.run(work, chosen);
      REQUIRE(y.holds(transformed(input)));
    });
  });
}

DEVICE_CASE("Reductions start at the identity and count every item once", "[sanitize]") {
  for_each_setting(source, {0, 1, 3073}, [](const setting& at) {
    const auto input = seeded(at.items, 1);
    counter expected_sum = 0;
    std::vector<counter> expected_histogram(kernels::bins);
    kernels::tally(whole(at.items), input.data(), &expected_sum, expected_histogram.data());

    auto x = at.array(input);
    for_each_plan([&](const entry& chosen) {
      counter sum = 99;
      std::vector<counter> histogram(kernels::bins, 99);
      at.run(with_function(job("tally", at.items, in(x).split(), reduce(sum, 0, std::plus<>()),
                               reduce(histogram, 0, std::plus<>())),
                           kernels::tally),
             chosen);
      REQUIRE(sum == expected_sum);
      REQUIRE(histogram == expected_histogram);
    });
  });
}

DEVICE_CASE("Partial results are combined in chunk order", "") {
  for_each_setting(source, few_sizes(), [](const setting& at) {
    const auto input = seeded(at.items, 1);
    linear_map expected;
    kernels::compose(whole(at.items), input.data(), &expected);

    auto x = at.array(input);
    const auto then = [](const linear_map& a, const linear_map& b) { return a.then(b); };
    for_each_plan([&](const entry& chosen) {
      linear_map total{7, 7};
      at.run(
          with_function(job("compose", at.items, in(x).split(), reduce(total, linear_map{}, then)),
                        kernels::compose),
          chosen);
      REQUIRE(total.scale == expected.scale);
      REQUIRE(total.shift == expected.shift);
    });
  });
}

DEVICE_CASE("The CPU and the device share a job without gaps or disorder", "") {
  for_each_setting(source, {0, 1, 1025, 20011}, [](const setting& at) {
    const auto input = seeded(at.items, 1);
    auto expected = seeded(at.items, 2);
    linear_map expected_total;
    kernels::compose(whole(at.items), input.data(), &expected_total);

    auto x = at.array(input);
    auto y = at.array(expected);
    linear_map total;
    const auto then = [](const linear_map& a, const linear_map& b) { return a.then(b); };
    auto work =
        job("shared", at.items, in(x).split(), inout(y).split(), reduce(total, linear_map{}, then));
    work = with_function(work.allow_hybrid(), [](chunk c, const word* from, word* to, auto* map) {
      kernels::update(c, from, to);
      kernels::compose(c, from, map);
    });
    const auto check = [&](const entry& chosen) {
      total = {7, 7};
      if (at.where == placement::device) {
        require_error(errc::unsupported, {"device"},
                      [&] { at.device.run(work, plan::parse(chosen.text)); });
      } else {
        kernels::update(whole(at.items), input.data(), expected.data());
        at.run(work, chosen);
        REQUIRE(total.scale == expected_total.scale);
        REQUIRE(total.shift == expected_total.shift);
      }
      REQUIRE(y.holds(expected));
    };
    if (at.where != placement::device || at.items > 0) for_each_plan(check, hybrid_plans());
  });
}

TEST_CASE("Every built-in policy takes part in this suite") {
  const auto x = seeded(1000, 1);
  std::vector<word> y(x.size());
  context device(host_device{}, isolated());
  std::set<std::string> covered{"contender"};  // It runs the user's own transfers.
  for (const auto* plans : {&small_plans(), &hybrid_plans()}) {
    for (const entry& listed : *plans) {
      if (listed.text != nullptr) covered.insert(plan::parse(listed.text).policy());
    }
  }
  for (const candidate& offered : device.tune(transform_job(x, y)).candidates) {
    CAPTURE(offered.plan);
    CHECK(covered.count(offered.plan.policy()) == 1);
  }
}

DEVICE_CASE("No slot is reused while a slow kernel still needs it", "") {
  const auto slow_update = [](chunk c, const word* x, word* y) {
    if (c.stream != nullptr) {
      kernels::delay(c.stream, 100);
    } else if (c.begin % 5 == 0) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    kernels::update(c, x, y);
  };
  for_each_setting(source, {9001}, [&](const setting& at) {
    const auto input = seeded(at.items, 1);
    auto expected = seeded(at.items, 2);
    auto x = at.array(input);
    auto y = at.array(expected);
    const auto work =
        with_function(job("slow", at.items, in(x).split(), inout(y).split()), slow_update);
    for_each_plan([&](const entry& chosen) {
      kernels::update(whole(at.items), input.data(), expected.data());
      at.run(work, chosen);
      REQUIRE(y.holds(expected));
    });
  });
}

TEST_CASE("Results do not depend on the order in which the queues run") {
  devices source(devices::kind::host);
  for_each_setting(source, std::vector<std::size_t>(20, 4099),
                   [](const setting& at) { check_inout(at, small_plans()); });
}

}  // namespace
}  // namespace xferkit::test
