// The cost of getting memory of each kind, and of giving it back.

#include <algorithm>
#include <utility>

#include "bench/cases.hpp"
#include "util/statistics.hpp"
#include "util/units.hpp"

namespace xferkit::microbench {
namespace {

/// Beyond this the cost is proportional to the size, and measuring it takes seconds.
constexpr std::size_t largest_allocation = 256 * detail::mib;

reading measure_allocation(const workbench& bench, memory kind, std::size_t bytes) {
  // Registering is timed by itself, on memory that is in use already.
  const block pages = kind == memory::registered ? allocate_whole_pages(bytes) : nullptr;
  std::vector<double> releases;
  const double seconds = bench.sample([&] {
    block held;
    const double taken = harness::seconds_of(
        [&] { held = pages ? register_pages(pages, bytes) : allocate(kind, bytes); });
    releases.push_back(harness::seconds_of([&] { held.reset(); }));
    return taken;
  });
  return {seconds, bytes, {{"release_us", detail::median(std::move(releases)) * 1e6}}};
}

}  // namespace

void add_allocations(const scope& given, std::vector<bench_case>& cases) {
  for (const memory kind : {memory::pageable, memory::pinned, memory::write_combined,
                            memory::registered, memory::managed, memory::device}) {
    if (kind == memory::registered && !given.gpu->capabilities.registration) continue;
    for (const std::size_t bytes :
         sizes_up_to(std::min(given.largest_bytes, largest_allocation), 16)) {
      if (kind == memory::managed && bytes > managed_room(*given.gpu)) break;
      cases.push_back({"allocate", std::string(to_string(kind)), detail::exact_size(bytes),
                       std::nullopt,
                       [=](workbench& bench) { return measure_allocation(bench, kind, bytes); }});
    }
  }
}

}  // namespace xferkit::microbench
