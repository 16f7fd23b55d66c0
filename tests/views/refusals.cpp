// Bad views are refused before anything is written, and good ones that interleave are not.

#include <catch2/catch_test_macros.hpp>
#include <set>

#include "support/cases.hpp"
#include "views/scattered.hpp"

namespace xferkit::test {
namespace {

void require_refused(const view<word>& target, std::initializer_list<std::string_view> parts) {
  context device(host_device{}, isolated());
  const auto work = job("bad", 1, out(target).named("y")).cpu([](chunk, word*) { std::abort(); });
  const error failure = require_error(errc::invalid_argument, parts, [&] { device.run(work); });
  CHECK(failure.details().buffer == "'y' (out)");
  const std::vector<word> source(std::min<std::size_t>(target.size(), 100), 1);
  require_error(errc::invalid_argument, {"copy", "destination"},
                [&] { device.copy(source, target); });
}

TEST_CASE("A bad view is refused with its position") {
  std::vector<word> table(40);
  const auto picking = [&](const std::vector<long>& indices) { return rows(table, 4, indices); };
  require_refused(picking({1, 10}), {"indices[1] = 10", "10 rows"});
  require_refused(picking({1, 2, -1}), {"indices[2] = -1"});
  require_refused(picking({3, 1, 3}), {"indices[2] = 3 repeats indices[0]"});

  const std::vector<array_ref<word>> crossing{
      {&table[20], 5}, {}, {table.data(), 4}, {&table[23], 9}};
  require_refused(list(crossing), {"itself", "element 3 of piece 0", "element 0 of piece 3"});
  const std::vector<array_ref<word>> missing{{table.data(), 4}, {nullptr, 1}};
  require_refused(list(missing), {"array 1 is null"});

  require_refused(box(table, {3, 4}, {2, 1}), {"itself", "element 2 is also element 4"});
  require_refused(box(table, {1U << 30}, {0}), {"itself"});
  require_refused(box(table, {5, 4}, {10, 1}), {"element 43", "has 40"});
  require_refused(box(table.data(), {2, 2}, {-4, 1}), {"dimension 0", "negative"});
  require_refused(box(table.data(), {-2, 2}, {4, 1}), {"negative"});
  require_refused(box(table.data(), {1UL << 40, 1UL << 40}, {1, 1}), {"overflows"});
  word plain[4] = {};
  require_refused(box(plain, {8}, {1}), {"element 7", "has 4"});
  const std::vector<int> first{0};
  require_refused(rows(table, 7, first), {"40 elements", "rows of 7"});
  CHECK(table == std::vector<word>(40));
}

TEST_CASE("A written view may not cover its own indices") {
  context device(host_device{}, isolated());
  std::vector<word> table{0, 1};
  require_error(errc::invalid_argument, {"the indices of buffer 1"}, [&] {
    device.run(job("bad", 1, out(rows(table, 1, table))).cpu([](chunk, word*) {}));
  });
}

TEST_CASE("Views are refused exactly when a written element is shared") {
  context device(host_device{}, isolated());
  std::vector<word> memory(200);
  std::mt19937 random(1);
  std::size_t refused = 0;
  for (int round = 0; round < 4000; ++round) {
    std::array<std::multiset<std::size_t>, 2> covered;
    const auto any_view = [&](std::multiset<std::size_t>& positions) -> view<word> {
      std::size_t first = random() % 24;
      const std::array<std::size_t, 2> extents{1 + random() % 4, 1 + random() % 3};
      std::array<std::size_t, 2> strides{random() % 3 == 0 ? 12 : random() % 30, random() % 5};
      for (std::size_t i = 0; i < 2; ++i) {
        if (random() % 3 != 0) continue;
        first += (extents.at(i) - 1) * strides.at(i);
        strides.at(i) = 0 - strides.at(i);
      }
      std::vector<array_ref<word>> arrays;
      for (std::size_t i = 0; i < extents[0] * extents[1]; ++i) {
        const std::size_t at = first + i / extents[1] * strides[0] + i % extents[1] * strides[1];
        positions.insert(at);
        arrays.emplace_back(&memory[at], 1);
      }
      if (random() % 4 == 0) return list(arrays);
      detail::view_spec spec = detail::point_at(&memory[first]);
      for (std::size_t i = 0; i < 2; ++i)
        spec.add_dimension(extents.at(i),
                           static_cast<std::ptrdiff_t>(strides.at(i) * sizeof(word)));
      return view<word>(spec);
    };
    const view<word> read = any_view(covered[0]);
    const view<word> written = any_view(covered[1]);
    const bool shared = std::any_of(covered[1].begin(), covered[1].end(), [&](std::size_t at) {
      return covered[0].count(at) + covered[1].count(at) > 1;
    });
    bool threw = false;
    try {
      static_cast<void>(
          device.plan_for(job("pair", 1, in(read), out(written)).cpu([](chunk, auto*, auto*) {})));
    } catch (const error&) {
      threw = true;
      ++refused;
    }
    CAPTURE(round);
    REQUIRE(threw == shared);
  }
  CHECK(refused > 1000);
  CHECK(refused < 3000);
}

}  // namespace
}  // namespace xferkit::test
