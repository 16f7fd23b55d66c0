// How chunks are sized from timed calls, with made-up times.

#include "plan/call_costs.hpp"

#include <functional>

#include "support/cases.hpp"

namespace xferkit::test {
namespace {

using detail::call_costs;
using detail::gib;

/// Seconds for a chunk of so many MiB.
using kernel_time = std::function<double(double)>;

/// The chunk on which a job of 1 GiB each way settles, on a link of 50 GB/s.
std::size_t settled_chunk(const kernel_time& cost, bool on_host = false, bool slowly = false,
                          std::size_t* largest_tried = nullptr) {
  call_costs costs;
  std::size_t chunk = 4 * mib;
  for (int call = 0; call < 20; ++call) {
    const double seconds = cost(static_cast<double>(chunk) / mib);
    if (largest_tried != nullptr) *largest_tried = std::max(*largest_tried, chunk);
    if (!costs.add({chunk, seconds, on_host ? seconds : 5e-6})) continue;
    const std::size_t reach = costs.reach(slowly);
    chunk = costs.best_chunk({gib, 21e-3, 42e-3, 4 * mib, reach, 1, reach >= gib});
  }
  return chunk;
}

TEST_CASE("A kernel that is quick keeps the chunks that suit the link") {
  CHECK(settled_chunk([](double size) { return 12e-6 + 2e-6 * size; }) == 4 * mib);
}

TEST_CASE("A kernel whose time is in proportion comes back to small chunks") {
  CHECK(settled_chunk([](double size) { return 30e-6 * size; }) == 4 * mib);
  CHECK(settled_chunk([](double size) { return 3e-3 * size; }) == 4 * mib);
}

TEST_CASE("A kernel that is bound by latency gets as many calls as the link hides") {
  const std::size_t chunk = settled_chunk([](double /*size*/) { return 2e-3; });
  CHECK(chunk >= 80 * mib);
  CHECK(chunk <= 150 * mib);
  CHECK(settled_chunk([](double /*size*/) { return 0.1; }) >= gib);
}

TEST_CASE("A function that keeps the host gets fewer calls than one that only launches") {
  const auto cost = [](double /*size*/) { return 200e-6; };
  CHECK(settled_chunk(cost, true) >= 2 * settled_chunk(cost));
}

TEST_CASE("An interpreter's calls do not count while the link works through them") {
  call_costs costs;
  for (int call = 0; call < 2; ++call) costs.add({4 * mib, 60e-6, 60e-6});
  detail::journey ahead{gib, 21e-3, 42e-3, 4 * mib, gib};
  CHECK(costs.best_chunk(ahead) > 8 * mib);
  ahead.hidden_seconds = ahead.overlapped_seconds / 2;
  CHECK(costs.best_chunk(ahead) == 4 * mib);
}

TEST_CASE("A first call that loads its code is left out, and one slow call is corrected") {
  call_costs costs;
  CHECK_FALSE(costs.add({4 * mib, 50e-3, 49e-3}));
  CHECK_FALSE(costs.knows(4 * mib));
  bool is_first = true;
  const std::size_t chunk = settled_chunk(
      [&](double size) { return std::exchange(is_first, false) ? 1e-3 : 10e-6 + 0.5e-6 * size; });
  CHECK(chunk <= 8 * mib);
}

TEST_CASE("Chunks of a function with memory of its own grow only while an item gets cheaper") {
  std::size_t largest = 0;
  CHECK(settled_chunk([](double size) { return 200e-6 * size; }, false, true, &largest) == 4 * mib);
  CHECK(largest <= 8 * mib);
  CHECK(settled_chunk([](double /*size*/) { return 4e-3; }, true, true) >= 128 * mib);
}

}  // namespace
}  // namespace xferkit::test
